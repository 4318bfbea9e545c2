package engine

import (
	"fmt"
	"os"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Addresses in the linux/amd64 library of libraryVersion, which is pinned by
// its checksum. To find them in another build, follow the relocations
// (readelf -r) from the string 19KillingErrorHandler to its type_info, and
// from that to the vtable.
const (
	versionAddr = 0xf214700  // chdb_version
	cmdlineAddr = 0xf211700  // chdb_query_cmdline
	vtableAddr  = 0x21138b90 // the slot that points to the type_info
)

// errorHandler is the vtable of ClickHouse's KillingErrorHandler.
type errorHandler struct {
	typeInfo    *struct{ _, name *byte }
	_           [2]uintptr // destructors
	onException [3]uintptr // each aborts the process
	onMessage   uintptr    // does nothing
}

// survivePeerErrors makes an exception that escapes a connection's thread end
// that connection alone, as it does in a ClickHouse server. The library aborts
// the process instead, and has no setting for it, so that one mistyped password
// on the native port would take the database down. Only this process's memory
// is changed, and any other build of the library is left as it is.
func survivePeerErrors(library uintptr) error {
	version, _ := purego.Dlsym(library, "chdb_version")
	cmdline, _ := purego.Dlsym(library, "chdb_query_cmdline")
	if version-cmdline != versionAddr-cmdlineAddr {
		return nil
	}
	addr := version - versionAddr + vtableAddr
	table := *(**errorHandler)(unsafe.Pointer(&addr))
	if name := unix.BytePtrToString(table.typeInfo.name); name != "19KillingErrorHandler" {
		return fmt.Errorf("the engine's library is not version %s (see TRIMSET_ENGINE)", libraryVersion)
	}

	skip := int(addr) % os.Getpagesize()
	pages := unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(table), -skip)), skip+int(unsafe.Sizeof(*table)))
	if err := unix.Mprotect(pages, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		return fmt.Errorf("replace the engine's error handler: %w", err)
	}
	for i := range table.onException {
		table.onException[i] = table.onMessage
	}
	return unix.Mprotect(pages, unix.PROT_READ)
}
