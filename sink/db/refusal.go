package db

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	codeUnknownColumn   = 47
	codeUnknownTable    = 60
	codeUnknownDatabase = 81
	codeUnknownSetting  = 115
	codeOtherColumns    = 122
	codeNoKeeper        = 225
	codeReadOnly        = 242
	codeNoSpace         = 243
	codeQuorumPending   = 286
	codeLagging         = 289
	codeOtherMetadata   = 342
	codeKeeperFailed    = 999
)

// Refused reports whether the server refused the data itself, so that sending
// it again is useless. It is false for whatever time or an operator may cure:
// an outage, overload, a missing table, a missing grant, an unknown error.
func Refused(err error) bool {
	switch code(err) {
	case 6, // CANNOT_PARSE_TEXT
		38,  // CANNOT_PARSE_DATE
		41,  // CANNOT_PARSE_DATETIME
		69,  // ARGUMENT_OUT_OF_BOUND
		72,  // CANNOT_PARSE_NUMBER
		117, // INCORRECT_DATA
		128, // TOO_LARGE_ARRAY_SIZE
		131, // TOO_LARGE_STRING_SIZE
		190, // SIZES_OF_ARRAYS_DONT_MATCH
		321, // VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE
		349, // CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN
		376, // CANNOT_PARSE_UUID
		407, // DECIMAL_OVERFLOW
		469: // VIOLATED_CONSTRAINT
		return true
	}
	return false
}

// Unavailable reports whether err says that the database did not answer, or
// cannot serve for now. It is false for a fault in the query or in its caller.
func Unavailable(err error) bool {
	switch code(err) {
	case 0:
	case codeUnknownTable, codeUnknownDatabase, codeNoKeeper, codeReadOnly, codeQuorumPending, codeLagging, codeKeeperFailed,
		32,  // ATTEMPT_TO_READ_AFTER_EOF
		159, // TIMEOUT_EXCEEDED
		202, // TOO_MANY_SIMULTANEOUS_QUERIES
		209, // SOCKET_TIMEOUT
		210, // NETWORK_ERROR
		236, // ABORTED
		241, // MEMORY_LIMIT_EXCEEDED
		252, // TOO_MANY_PARTS
		279, // ALL_CONNECTION_TRIES_FAILED
		285, // TOO_FEW_LIVE_REPLICAS
		319, // UNKNOWN_STATUS_OF_INSERT
		394, // QUERY_WAS_CANCELLED
		497, // ACCESS_DENIED
		516: // AUTHENTICATION_FAILED
		return true
	default:
		return DiskFull(err)
	}
	_, network := errors.AsType[net.Error](err) // which a passed deadline is too
	return network || slices.ContainsFunc(outages, func(outage error) bool { return errors.Is(err, outage) })
}

var outages = []error{
	io.EOF, io.ErrUnexpectedEOF, context.Canceled, driver.ErrBadConn, clickhouse.ErrAcquireConnTimeout, clickhouse.ErrConnectionClosed, ErrNoSchema, ErrConflict,
}

// DiskFull reports whether the server had no room on its disk. It sets some aside
// before it writes, and a write that fails all the same has one of many codes.
func DiskFull(err error) bool {
	e, ok := errors.AsType[*clickhouse.Exception](err)
	return ok && (e.Code == codeNoSpace || !Refused(err) && strings.Contains(e.Message, "No space left on device"))
}

// behind reports whether a replica cannot serve what another one may: it lags, or has lost its Keeper.
func behind(err error) bool {
	return slices.Contains([]int32{codeReadOnly, codeLagging, codeNoKeeper, codeKeeperFailed}, code(err))
}

// code returns the server's error code, or 0 if err is not from the server.
func code(err error) int32 {
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return e.Code
	}
	return 0
}
