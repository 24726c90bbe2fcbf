package wire

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"

	"github.com/muster/muster/internal/lang/value"
)

// The limits of one message. Both ends hold to them, so an honest sender fails one call and not the stream.
const (
	maxMessage = 256 << 20 // bytes
	maxValues  = 1 << 23
	maxDepth   = 512
	maxBigInt  = 4096 // bytes
)

// The first byte of an encoded value.
const (
	tagNil byte = iota
	tagFalse
	tagTrue
	tagInt
	tagBigInt
	tagFloat
	tagString
	tagBytes
	tagTime
	tagList
	tagTuple
	tagDict
)

// An encoder builds one message. It keeps its first error.
type encoder struct {
	buf    []byte
	values int
	err    error
}

func (e *encoder) uint(n uint64) { e.buf = binary.AppendUvarint(e.buf, n) }
func (e *encoder) int(n int64)   { e.buf = binary.AppendVarint(e.buf, n) }
func (e *encoder) count(n int)   { e.uint(uint64(n)) }

func (e *encoder) bool(b bool) {
	if b {
		e.buf = append(e.buf, 1)
	} else {
		e.buf = append(e.buf, 0)
	}
}

func (e *encoder) string(s string) {
	e.count(len(s))
	e.buf = append(e.buf, s...)
}

func (e *encoder) bytes(b []byte) {
	e.count(len(b))
	e.buf = append(e.buf, b...)
}

func (e *encoder) strings(list []string) {
	e.count(len(list))
	for _, s := range list {
		e.string(s)
	}
}

func (e *encoder) value(v any, depth int) {
	if e.values++; e.err == nil {
		e.err = withinLimits(e.values, depth)
	}
	if e.err != nil {
		return
	}
	switch v := v.(type) {
	case nil:
		e.buf = append(e.buf, tagNil)
	case bool:
		if v {
			e.buf = append(e.buf, tagTrue)
		} else {
			e.buf = append(e.buf, tagFalse)
		}
	case int64:
		e.buf = append(e.buf, tagInt)
		e.int(v)
	case *big.Int:
		if v.BitLen() > 8*maxBigInt {
			e.err = errBigInt
		}
		e.buf = append(e.buf, tagBigInt)
		e.bool(v.Sign() < 0)
		e.bytes(v.Bytes())
	case float64:
		e.buf = append(e.buf, tagFloat)
		e.uint(math.Float64bits(v))
	case string:
		e.buf = append(e.buf, tagString)
		e.string(v)
	case value.Bytes:
		e.buf = append(e.buf, tagBytes)
		e.string(string(v))
	case value.Time:
		_, offset := v.Zone()
		e.buf = append(e.buf, tagTime)
		e.int(v.Unix())
		e.int(int64(v.Nanosecond()))
		e.int(int64(offset))
		e.bool(v.DateOnly)
		e.bool(v.Aware)
	case *value.List:
		e.items(tagList, v.Items, depth)
	case value.Tuple:
		e.items(tagTuple, v, depth)
	case *value.Dict:
		e.buf = append(e.buf, tagDict)
		e.count(v.Len())
		for _, entry := range v.Entries() {
			e.value(entry.Key, depth+1)
			e.value(entry.Value, depth+1)
		}
	default:
		e.err = fmt.Errorf("a %T is not plain data", v)
	}
}

func (e *encoder) items(tag byte, items []any, depth int) {
	e.buf = append(e.buf, tag)
	e.count(len(items))
	for _, item := range items {
		e.value(item, depth+1)
	}
}

func withinLimits(values, depth int) error {
	switch {
	case values > maxValues:
		return fmt.Errorf("it holds more than %d values", maxValues)
	case depth > maxDepth:
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	return nil
}
