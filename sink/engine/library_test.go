package engine

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/gzip"
)

func TestUnpackInstallsOnlyTheExpectedLibrary(t *testing.T) {
	content := []byte("a library")
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	files := tar.NewWriter(zipped)
	err := files.WriteHeader(&tar.Header{Name: "package/" + libraryFile, Size: int64(len(content))})
	_, writeErr := files.Write(content)
	if err := errors.Join(err, writeErr, files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(content))

	for name, tt := range map[string]struct {
		archive []byte
		sha256  string
		want    []byte
	}{
		"intact":           {packed.Bytes(), sum, content},
		"another checksum": {packed.Bytes(), builds["linux/amd64"].sha256, nil},
		"cut short":        {packed.Bytes()[:packed.Len()/2], sum, nil},
	} {
		dir := t.TempDir()
		archive, path := filepath.Join(dir, "package.tgz"), filepath.Join(dir, libraryFile)
		if err := os.WriteFile(archive, tt.archive, 0o600); err != nil {
			t.Fatal(err)
		}
		err := build{sha256: tt.sha256}.unpack(archive, path)
		if got, _ := os.ReadFile(path); !bytes.Equal(got, tt.want) || (err == nil) != (tt.want != nil) {
			t.Errorf("%s: installed %q, %v", name, got, err)
		}
	}
}
