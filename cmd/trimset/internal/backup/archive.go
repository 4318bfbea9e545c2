package backup

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/goccy/go-json"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink"
)

const (
	maxNoteBytes = 64 << 10 // of the manifest, and of the secret
	drainTimeout = time.Hour
)

// An archive is a backup that is open for reading.
type archive struct {
	*zip.ReadCloser
	manifest
	secret string // or ""
}

func openArchive(path string) (*archive, error) {
	r, err := zip.OpenReader(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole backup: %w", path, err)
	}
	r.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	a := &archive{ReadCloser: r}
	text, err := a.note(manifestName)
	secret, errSecret := a.note(secretName)
	if errors.Is(errSecret, fs.ErrNotExist) {
		errSecret = nil
	}
	if err := cmp.Or(err, errSecret, json.Unmarshal(text, &a.manifest)); err != nil || a.Schema != schema || a.SchemaVersion < 1 {
		r.Close()
		return nil, fmt.Errorf("%s is damaged, or is not a %s file", path, schema)
	}
	a.secret = string(secret)
	return a, nil
}

func (a *archive) note(name string) ([]byte, error) {
	f, err := a.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxNoteBytes))
}

// load fills an empty database in the schema of the backup's time, and then migrates it.
func (a *archive) load(ctx context.Context, d database) error {
	if err := d.MigrateTo(ctx, a.SchemaVersion); err != nil {
		return err
	}
	tables, err := d.tables.Tables(ctx)
	if err != nil {
		return err
	}
	for _, table := range tables {
		rows, err := a.Open("tables/" + table)
		if err == nil {
			err = errors.Join(d.tables.Write(ctx, table, rows), rows.Close())
		}
		if err != nil {
			return fmt.Errorf("load the backup: %w", err)
		}
	}
	return d.Migrate(ctx)
}

// deliverSpool unpacks the backup's spool into dir, and stores its records. The tables keep the first of any repeats.
func (a *archive) deliverSpool(ctx context.Context, d database, dir, secret string, log *zap.Logger) error {
	if _, err := fs.Stat(a, "spool"); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	segments, err := fs.Sub(a, "spool")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, segments); err != nil {
		return fmt.Errorf("unpack the backup's spool: %w", err)
	}
	s, err := sink.Open(sink.Config{Dir: dir, MaxBytes: 4 << 30, DB: d.DB, Secret: secret, Log: log})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	return errors.Join(s.Drain(ctx), s.Close())
}
