package follow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/otelcol-claude/otelcol-claude/internal/transcript"
)

// clockTick is the coarsest step of a file system's clock. A folder that changed less
// long before it was listed may change again and show the same time.
const clockTick = 2 * time.Second

// tree is a folder, with its listing kept until the folder changes.
type tree struct {
	root     string
	modified time.Time // zero if the listing is not to be relied on
	files    []string
	folders  map[string]*tree
}

// walk calls found with each transcript and meta.json, and reports whether it could look everywhere.
func (t *tree) walk(found func(path string, now stamp)) (complete bool) {
	if t.refresh() != nil {
		return false
	}
	complete = true
	for _, path := range t.files {
		if info, err := os.Stat(path); err == nil {
			found(path, stamp{info.Size(), info.ModTime().UnixNano()})
		} else if !errors.Is(err, fs.ErrNotExist) {
			complete = false
		}
	}
	for _, folder := range t.folders {
		complete = folder.walk(found) && complete
	}
	return complete
}

func (t *tree) refresh() error {
	info, err := os.Stat(t.root)
	if err != nil || info.ModTime().Equal(t.modified) {
		return err
	}
	modified := info.ModTime()
	if time.Since(modified).Abs() < clockTick {
		modified = time.Time{}
	}
	entries, err := os.ReadDir(t.root)
	if err != nil {
		return err
	}
	before := t.folders
	t.modified, t.files, t.folders = modified, nil, map[string]*tree{}
	for _, entry := range entries {
		switch path := filepath.Join(t.root, entry.Name()); {
		case entry.IsDir() && entry.Name() != transcript.ToolResults:
			if t.folders[path] = before[path]; before[path] == nil {
				t.folders[path] = &tree{root: path}
			}
		case entry.Type().IsRegular() && (transcript.IsLines(path) || transcript.IsMeta(path)):
			t.files = append(t.files, path)
		}
	}
	return nil
}
