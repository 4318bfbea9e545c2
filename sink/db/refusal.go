package db

import (
	"errors"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	codeUnknownTable    = 60
	codeUnknownDatabase = 81
	codeOtherColumns    = 122
	codeNoKeeper        = 225
	codeQuorumPending   = 286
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

// code returns the server's error code, or 0 if err is not from the server.
func code(err error) int32 {
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return e.Code
	}
	return 0
}
