package sink

import (
	"fmt"
	"path/filepath"

	"trimset.dev/trimset/sink/spool"
)

// Find returns the spool that dir is, or that it holds as a data folder.
func Find(dir string) (string, error) {
	for _, candidate := range []string{filepath.Join(dir, "spool"), dir} {
		if spool.Exists(candidate) {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("%s holds no spool: name a gateway's data folder, or the folder spool in it", dir)
}
