package dialect

import (
	"strconv"
	"strings"
	"testing"
)

func TestMemoAnswersAsItsReaderDoes(t *testing.T) {
	var reads int
	m := memo[int]{read: func(text string) (int, bool) {
		reads++
		n, err := strconv.Atoi(text)
		return n, err == nil
	}}
	texts := 10 * len(m.slots)
	for range 2 {
		for i := range texts {
			for range 3 {
				if n, ok := m.of(strconv.Itoa(i)); n != i || !ok {
					t.Fatalf("%d was read as %d, %t", i, n, ok)
				}
			}
		}
	}
	if reads > 2*texts {
		t.Errorf("%d texts, each asked for three times running, took %d reads", 2*texts, reads)
	}
	for _, junk := range []string{"", "x", strings.Repeat("x", MaxName+1)} {
		if _, ok := m.of(junk); ok {
			t.Errorf("%q was read as a number", junk)
		}
	}
}
