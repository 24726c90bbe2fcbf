package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"time"

	"github.com/muster/muster/internal/lang/value"
)

var (
	errMalformed = errors.New("it is malformed")
	errBigInt    = errors.New("it holds a number of more than 32768 bits")
)

// A decoder reads one message. After its first error it returns zero values.
type decoder struct {
	buf    []byte
	values int
	err    error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.buf = nil
}

// finish reports the first error, or bytes left over.
func (d *decoder) finish() error {
	if len(d.buf) > 0 {
		d.fail(errMalformed)
	}
	return d.err
}

func (d *decoder) uint() uint64 {
	n, size := binary.Uvarint(d.buf)
	if size <= 0 {
		d.fail(errMalformed)
		return 0
	}
	d.buf = d.buf[size:]
	return n
}

func (d *decoder) int() int64 {
	n := d.uint()
	return int64(n>>1) ^ -int64(n&1)
}

func (d *decoder) bool() bool { return d.uint() != 0 }

// count reads how many things follow. Each takes a byte at least, which bounds what a sender can claim.
func (d *decoder) count() int {
	n := d.uint()
	if n > uint64(len(d.buf)) {
		d.fail(errMalformed)
		return 0
	}
	return int(n)
}

// each reads a count and calls read that many times, or until something is wrong. Nothing is allocated on the
// sender's word alone.
func (d *decoder) each(read func()) {
	for n := d.count(); n > 0 && d.err == nil; n-- {
		read()
	}
}

func (d *decoder) bytes() []byte {
	n := d.count()
	b := d.buf[:n]
	d.buf = d.buf[n:]
	return b
}

func (d *decoder) string() string { return string(d.bytes()) }

func (d *decoder) strings() (list []string) {
	d.each(func() { list = append(list, d.string()) })
	return list
}

// admit counts one more value against the limits.
func (d *decoder) admit(depth int) {
	d.values++
	if err := withinLimits(d.values, depth); err != nil {
		d.fail(err)
	}
}

// maxRoom bounds what is set aside on the sender's word alone.
const maxRoom = 128

func (d *decoder) value(depth int) any {
	d.admit(depth)
	switch byte(min(d.uint(), math.MaxUint8)) {
	case tagNil:
		return nil
	case tagFalse:
		return false
	case tagTrue:
		return true
	case tagInt:
		return d.int()
	case tagBigInt:
		return d.bigInt()
	case tagFloat:
		return math.Float64frombits(d.uint())
	case tagString:
		return d.string()
	case tagBytes:
		return value.Bytes(d.string())
	case tagTime:
		t := time.Unix(d.int(), d.int()).UTC()
		if offset := d.int() % (24 * 60 * 60); offset != 0 {
			t = t.In(time.FixedZone("", int(offset)))
		}
		return value.Time{Time: t, DateOnly: d.bool(), Aware: d.bool()}
	case tagList:
		return &value.List{Items: d.items(depth)}
	case tagTuple:
		return value.Tuple(d.items(depth))
	case tagDict:
		n := d.count()
		dict := value.NewDict(min(n, maxRoom))
		for ; n > 0 && d.err == nil; n-- {
			dict.Put(value.Entry{Key: d.key(depth + 1), Value: d.value(depth + 1)})
		}
		return dict
	}
	d.fail(errMalformed)
	return nil
}

func (d *decoder) bigInt() any {
	negative, digits := d.bool(), d.bytes()
	if len(digits) > maxBigInt {
		d.fail(errBigInt)
		return nil
	}
	n := new(big.Int).SetBytes(digits)
	if negative {
		n.Neg(n)
	}
	return value.Int(n)
}

func (d *decoder) items(depth int) (items []any) {
	d.each(func() { items = append(items, d.value(depth+1)) })
	return items
}

// key reads a value that Python could hash.
func (d *decoder) key(depth int) any {
	key := d.value(depth)
	if !value.Hashable(key) {
		d.fail(errMalformed)
		return nil
	}
	return key
}

func (d *decoder) dict() *value.Dict {
	dict, ok := d.value(0).(*value.Dict)
	if !ok {
		d.fail(errMalformed)
	}
	return dict
}
