// Command engine fills a folder with what a package needs of the embedded
// ClickHouse: the checked library, and the licences of all that is built into it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/ebitengine/purego"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink/engine"
)

const notice = `libchdb.so is chDB (https://github.com/chdb-io/chdb), a build of ClickHouse
(https://github.com/ClickHouse/ClickHouse), unchanged. Both are under the Apache License 2.0,
which follows. After it come the licences that the library lists for its parts.

`

const partsQuery = `SELECT format('\n==== {} ====\n\n{}', arrayStringConcat(arraySort(groupUniqArray(library_name)), ', '), license_text) AS part
FROM system.licenses GROUP BY license_text ORDER BY part INTO OUTFILE 'LICENSES' APPEND FORMAT TSVRaw`

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: engine APACHE-LICENSE FOLDER")
	}
	if err := stage(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func stage(licensePath, dir string) error {
	license, err := os.ReadFile(licensePath)
	if err != nil {
		return err
	}
	library, err := engine.Library(context.Background(), "", zap.NewExample())
	if err != nil {
		return err
	}
	if err := os.Chdir(dir); err != nil {
		return err
	}
	if err := os.Symlink(library, filepath.Base(library)); err != nil {
		return err
	}
	if err := os.WriteFile("LICENSES", append([]byte(notice), license...), 0o644); err != nil {
		return err
	}
	return query(library, partsQuery)
}

// query runs a statement in the library itself. The gateway's engine grants nobody the system tables.
func query(library, statement string) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW)
	if err != nil {
		return fmt.Errorf("load %s: %w", library, err)
	}
	var (
		run     func(argc int32, argv **byte) uintptr
		failure func(result uintptr) string
	)
	purego.RegisterLibFunc(&run, handle, "chdb_query_cmdline")
	purego.RegisterLibFunc(&failure, handle, "chdb_result_error")
	argv, err := syscall.SlicePtrFromStrings([]string{"clickhouse", "--query", statement})
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(argv)
	if message := failure(run(int32(len(argv)-1), &argv[0])); message != "" {
		return errors.New(message)
	}
	return nil
}
