package sheet

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	pqformat "github.com/parquet-go/parquet-go/format"
)

func parquetText(t parquet.Type, v parquet.Value) string {
	if v.IsNull() {
		return ""
	}
	if logical := t.LogicalType(); logical != nil {
		if text, ok := logicalText(logical, v); ok {
			return text
		}
	}
	switch v.Kind() {
	case parquet.Float:
		return floatText(float64(v.Float()), 32)
	case parquet.Double:
		return floatText(v.Double(), 64)
	case parquet.Int96: // Spark's time: nanoseconds, and a Julian day
		const unixDay = 2440588
		n := v.Int96()
		return time.Unix((int64(n[2])-unixDay)*24*60*60, int64(n[1])<<32|int64(n[0])).UTC().Format(time.RFC3339Nano)
	case parquet.ByteArray, parquet.FixedLenByteArray:
		if !utf8.Valid(v.ByteArray()) {
			return fmt.Sprintf("%x", v.ByteArray())
		}
	}
	return v.String()
}

// floatText gives a 32-bit number the digits that its own tools print, so that it equals that of their CSV.
func floatText(f float64, bits int) string {
	if f == math.Trunc(f) && math.Abs(f) < 1e15 {
		return strconv.FormatFloat(f, 'f', -1, bits)
	}
	return strconv.FormatFloat(f, 'g', -1, bits)
}

func logicalText(logical *pqformat.LogicalType, v parquet.Value) (string, bool) {
	switch t := logical.Value.(type) {
	case *pqformat.TimestampType:
		when := time.Unix(0, v.Int64())
		switch t.Unit.Value.(type) {
		case *pqformat.MilliSeconds:
			when = time.UnixMilli(v.Int64())
		case *pqformat.MicroSeconds:
			when = time.UnixMicro(v.Int64())
		}
		if t.IsAdjustedToUTC {
			return when.UTC().Format(time.RFC3339Nano), true
		}
		return when.UTC().Format("2006-01-02 15:04:05.999999999"), true
	case *pqformat.DateType:
		return time.Unix(int64(v.Int32())*24*60*60, 0).UTC().Format(time.DateOnly), true
	case *pqformat.DecimalType:
		return decimalText(v, int(t.Scale)), true
	case *pqformat.IntType:
		if !t.IsSigned && v.Kind() == parquet.Int64 {
			return strconv.FormatUint(v.Uint64(), 10), true
		}
		return strconv.FormatUint(uint64(v.Uint32()), 10), !t.IsSigned
	case *pqformat.UUIDType:
		id, err := uuid.FromBytes(v.ByteArray())
		return id.String(), err == nil
	}
	return "", false
}

func decimalText(v parquet.Value, scale int) string {
	const maxScale = 76 // of the widest decimal that Arrow has
	scale = min(max(scale, 0), maxScale)
	var units big.Int
	switch v.Kind() {
	case parquet.Int32:
		units.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		units.SetInt64(v.Int64())
	default:
		b := v.ByteArray()
		units.SetBytes(b)
		if len(b) > 0 && b[0] >= 0x80 {
			units.Sub(&units, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	return new(big.Rat).SetFrac(&units, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
}
