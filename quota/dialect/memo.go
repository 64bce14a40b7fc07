package dialect

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
)

// memo holds what readName last made of some names, since an API sends the
// same few in every response. Names that share a slot displace each other, so
// a server that invents them cannot make it grow.
var (
	memo     [256]atomic.Pointer[memoEntry]
	memoSeed = maphash.MakeSeed()
)

type memoEntry struct {
	key   string
	label label
	ok    bool
}

// labelOf is readName, remembered.
func labelOf(key string) (label, bool) {
	slot := &memo[maphash.String(memoSeed, key)%uint64(len(memo))]
	entry := slot.Load()
	if entry == nil || entry.key != key {
		// The key may be a slice of a large paste, which must not be kept.
		entry = &memoEntry{key: strings.Clone(key)}
		entry.label, entry.ok = readName(entry.key)
		slot.Store(entry)
	}
	return entry.label, entry.ok
}
