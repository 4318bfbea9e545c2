// Package backup writes the embedded database of a data folder to one file, and restores it.
// Both work while a gateway serves from the folder.
//
// The file is a zip archive, compressed with Zstandard:
//
//	manifest.json   the format, and the version of the schema
//	secret          if the data folder keeps it
//	spool/NAME      the segments that may hold undelivered records
//	tables/NAME     the rows, in ClickHouse's Native format
package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/project/secret"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
	"trimset.dev/trimset/sink/spool"
	"trimset.dev/trimset/sink/transfer"
)

const (
	schema       = "backup/1"
	manifestName = "manifest.json"
	secretName   = "secret"
)

type manifest struct {
	Schema        string    `json:"schema"`
	MadeAt        time.Time `json:"made_at"`
	SchemaVersion int       `json:"schema_version"`
}

// A Folder is a data folder, with what it takes to run its engine.
type Folder struct {
	Dir     string
	Library string // as in engine.Config
	Secret  string // TRIMSET_SECRET, if that is set
	Log     *zap.Logger
}

func (f Folder) path(names ...string) string { return filepath.Join(f.Dir, filepath.Join(names...)) }

// keptSecret returns "" if the folder keeps none.
func (f Folder) keptSecret() (string, error) {
	text, err := os.ReadFile(f.path(secretName))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// A database is that of a borrowed engine.
type database struct {
	*db.DB
	tables *transfer.Conn
}

// with calls use with the database of the engine on dir, which it starts unless it runs.
func (f Folder) with(ctx context.Context, dir string, use func(database) error) error {
	e, leave, err := engine.Borrow(ctx, engine.Config{Dir: dir, Library: f.Library, Log: f.Log})
	if err != nil {
		return err
	}
	defer leave()
	d, err := db.Open(e.Access().DSN(db.DefaultName))
	if err != nil {
		return err
	}
	defer d.Close()
	tables, err := transfer.Open(ctx, d)
	if err != nil {
		return err
	}
	defer tables.Close()
	return use(database{d, tables})
}

// Write makes a private file with every decision that was recorded before the call, and
// reports whether the secret is in it. The file appears only when it is whole.
func Write(ctx context.Context, f Folder, path string) (hasSecret bool, err error) {
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Cleanup() }()
	w := writer{zip.NewWriter(file)}
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor(zstd.WithEncoderLevel(zstd.SpeedFastest)))
	err = f.with(ctx, f.path("engine"), func(d database) error {
		if hasSecret, err = w.addSecret(ctx, f, d); err != nil {
			return err
		}
		// The spool comes first, so a record that leaves it meanwhile is in the tables.
		if err := w.addSpool(f.path("spool")); err != nil {
			return err
		}
		return w.addTables(ctx, d)
	})
	if err := errors.Join(err, w.Close()); err != nil {
		return false, err
	}
	return hasSecret, file.CloseAtomicallyReplace()
}

type writer struct{ *zip.Writer }

func (w writer) add(name string, content io.Reader) error {
	entry, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zstd.ZipMethodWinZip, Modified: time.Now()})
	if err == nil {
		_, err = io.Copy(entry, content)
	}
	if err != nil {
		return fmt.Errorf("back up %s: %w", name, err)
	}
	return nil
}

// addSecret leaves out one that the operator keeps elsewhere.
func (w writer) addSecret(ctx context.Context, f Folder, d database) (added bool, err error) {
	kept, err := f.keptSecret()
	if err != nil || kept == "" || f.Secret != "" && f.Secret != kept {
		return false, err
	}
	if _, err := secret.Check(ctx, d.DB, kept); errors.Is(err, secret.ErrRefused) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, w.add(secretName, strings.NewReader(kept))
}

func (w writer) addSpool(dir string) error {
	segments, err := spool.Written(dir)
	for _, path := range segments {
		segment, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if err := errors.Join(w.add("spool/"+filepath.Base(path), segment), segment.Close()); err != nil {
			return err
		}
	}
	return err
}

func (w writer) addTables(ctx context.Context, d database) error {
	version, err := d.SchemaVersion(ctx)
	if err != nil {
		return err
	}
	tables, err := d.tables.Tables(ctx)
	if err != nil {
		return err
	}
	for _, table := range tables {
		rows, err := d.tables.Read(ctx, table)
		if err != nil {
			return err
		}
		if err := errors.Join(w.add("tables/"+table, rows), rows.Close()); err != nil {
			return err
		}
	}
	if after, err := d.SchemaVersion(ctx); err != nil {
		return err
	} else if after != version {
		return errors.New("the schema was migrated during the backup: make it again")
	}
	text, err := json.Marshal(manifest{schema, time.Now().UTC(), version})
	if err != nil {
		return err
	}
	return w.add(manifestName, bytes.NewReader(text))
}
