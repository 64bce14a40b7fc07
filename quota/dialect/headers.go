package dialect

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"ratetop/quota"
)

// findings are what a response's headers say about quota.
type findings struct {
	readings []quota.Reading
	// strayReset is the latest reset that came without any count.
	strayReset time.Duration
}

// readHeaders sorts the headers into groups, one for each pool, and reads
// those. A header that holds whole pools in its value is read by itself.
func readHeaders(h http.Header, c clock) findings {
	keys := make([]string, 0, 16)
	for key := range h {
		if mayBeQuota(key) {
			keys = append(keys, key)
		}
	}
	// The order of a map must not decide between headers that disagree.
	slices.Sort(keys)

	var found findings
	var policies []count
	groups := make([]group, 0, 4)
	for _, key := range keys {
		l, ok := labels.of(key)
		if !ok {
			continue
		}
		value := strings.TrimSpace(strings.Join(h[key], ", "))
		switch {
		case isStructured(l, value):
			found.readings = readStructured(found.readings, l, value, c)
		case l.field == policyField:
			policies = readCounts(policies, value)
		default:
			groups = file(groups, l, value)
		}
	}

	// A vendor's prefix becomes a name only if the plain name is taken.
	for _, prefixed := range [...]bool{false, true} {
		for i := range groups {
			if g := &groups[i]; prefixed == (g.vendor != "") {
				g.read(&found, policies, c)
			}
		}
	}
	found.applyPolicies(policies)
	found.readings = onlyPools(found.readings)
	return found
}

// file puts a header's value in the group of its family.
func file(groups []group, l label, value string) []group {
	i := 0
	for i < len(groups) && groups[i].family != l.family {
		i++
	}
	if i == maxCandidates {
		return groups
	}
	if i == len(groups) {
		groups = append(groups, group{family: l.family})
	}
	groups[i].put(l, value)
	return groups
}

// applyPolicies uses the unnamed policies of RateLimit-Policy, such as
// "100;w=60", to complete the unnamed pool.
func (f *findings) applyPolicies(policies []count) {
	if len(policies) == 1 && policies[0].window > 0 && len(f.readings) == 0 {
		f.readings = add(f.readings, quota.Reading{Limit: policies[0].Amount})
	}
	if i := indexOf(f.readings, ""); i >= 0 {
		r := &f.readings[i]
		if len(policies) == 1 && policies[0].window > 0 {
			r.Limit = r.Limit.Or(policies[0].Amount)
		}
		if r.Window == 0 {
			r.Window = windowOf(r.Limit, policies)
		}
	}
}
