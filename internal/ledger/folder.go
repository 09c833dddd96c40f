package ledger

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const checkpointSuffix = ".checkpoint"

// FileName returns the checkpoint's name in a folder of checkpoints. Names sort by size,
// and have some of the root, so that a fork overwrites nothing.
func (c Checkpoint) FileName() string {
	return fmt.Sprintf("%s-%015d-%x%s", path.Base(c.Origin), c.Size, c.Root[:4], checkpointSuffix)
}

// CheckpointsIn returns the paths of one ledger's checkpoints in a folder, from the smallest.
func CheckpointsIn(folder, origin string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), path.Base(origin)+"-") && strings.HasSuffix(e.Name(), checkpointSuffix) {
			paths = append(paths, filepath.Join(folder, e.Name()))
		}
	}
	return paths, err
}
