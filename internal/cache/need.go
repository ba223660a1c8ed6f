package cache

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"
)

// A build that finds no room leaves a note of how much it needs, so that the next try need not unpack
// the archive to learn that. A note expires, since a set-up command may make less another time.
const (
	needsDir    = "needs"
	needKeptFor = 24 * time.Hour
)

// Need is the disk space that an entry takes.
type Need struct {
	Counted uint64 `json:"counted"`           // as the BOINC client counts it, with each hard link in full
	Written uint64 `json:"written"`           // what the disk's free space falls by
	Partial bool   `json:"partial,omitempty"` // the whole entry may take more
}

type needNote struct {
	Version int `json:"version"`
	Need
}

func (c *Cache) needFile(key Key) string { return filepath.Join(c.dir, needsDir, string(key)) }

// NoteNeed records the need of a build that has found no room. If it cannot, the next build finds out again.
func (c *Cache) NoteNeed(key Key, need Need) {
	data, _ := json.Marshal(needNote{version, need})
	_ = os.MkdirAll(filepath.Join(c.dir, needsDir), dirMode)
	_ = os.WriteFile(c.needFile(key), data, 0o664) // a torn note does not parse, and so counts as none
}

// KnownNeed returns what NoteNeed has recorded lately, or else a need of nothing.
func (c *Cache) KnownNeed(key Key) Need {
	c.pruneNeeds()
	var note needNote
	if readJSON(c.needFile(key), &note) != nil || note.Version != version {
		return Need{}
	}
	return note.Need
}

// ForgetNeed deletes the record of how much room an entry needs. Call it when a build has found room after all.
func (c *Cache) ForgetNeed(key Key) { _ = os.Remove(c.needFile(key)) }

func (c *Cache) pruneNeeds() { removeOlder(filepath.Join(c.dir, needsDir), needKeptFor) }
