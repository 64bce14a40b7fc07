package dialect

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
	"time"
)

// An API sends the same few names in every response, and the same Date for a
// second on end.
var (
	labels = memo[label]{read: readName}
	dates  = memo[time.Time]{read: timestamp}
)

// memo remembers what read last made of some short texts. Texts that share a
// slot displace each other, so a server that invents them cannot make it grow.
type memo[T any] struct {
	read  func(string) (T, bool)
	slots [128]atomic.Pointer[memoEntry[T]]
}

type memoEntry[T any] struct {
	text  string
	value T
	ok    bool
}

var memoSeed = maphash.MakeSeed()

func (m *memo[T]) of(text string) (T, bool) {
	if len(text) > MaxName {
		return m.read(text)
	}
	slot := &m.slots[maphash.String(memoSeed, text)%uint64(len(m.slots))]
	entry := slot.Load()
	if entry == nil || entry.text != text {
		// The text may be a slice of a large paste, which must not be kept.
		entry = &memoEntry[T]{text: strings.Clone(text)}
		entry.value, entry.ok = m.read(entry.text)
		slot.Store(entry)
	}
	return entry.value, entry.ok
}
