package viewer

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/hoptrace/hoptrace/internal/report"
)

// Restock makes the shelf hold these files and no others, and reads only those that are new or have
// changed. It returns why it left out any of those. Nothing else may use the shelf meanwhile.
func (s *Shelf) Restock(paths []string) (unreadable []error) {
	before := s.stocked
	s.stocked = map[string]fs.FileInfo{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() { // to open a pipe would block
			s.stocked[path] = info
		}
	}
	unchanged := func(path string) bool {
		was, is := before[path], s.stocked[path]
		return was != nil && is != nil && os.SameFile(was, is) && was.Size() == is.Size() && was.ModTime().Equal(is.ModTime())
	}
	if !unchanged(s.lastPath) {
		s.lastPath = ""
	}
	s.list.Sessions = slices.DeleteFunc(s.list.Sessions, func(saved savedSession) bool {
		if unchanged(saved.Bundle.File) {
			return false
		}
		delete(s.byID, saved.ID)
		return true
	})
	for _, path := range paths {
		if s.stocked[path] != nil && !unchanged(path) {
			if err := s.stock(path); err != nil {
				unreadable = append(unreadable, err)
			}
		}
	}
	return unreadable
}

// Unreadable is how many files of the last [Shelf.Restock] are left out.
func (s *Shelf) Unreadable() int { return len(s.stocked) - s.Len() }

func (s *Shelf) stock(path string) error {
	b, err := s.read(path)
	if err != nil {
		return err
	}
	if _, err := json.Marshal(b); err != nil { // some times parse, and cannot be written
		return fmt.Errorf("%s: it is damaged: %w", report.Escape(path), err)
	}
	return s.AddFile(path)
}
