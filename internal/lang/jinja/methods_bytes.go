package jinja

import (
	"encoding/hex"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

func bytesMethods() Library { return methods.bytes.get(addBytesMethods) }

func addBytesMethods(l Library) {
	l.Add("decode(b, encoding='utf-8', errors='strict')", 0, func(c Call) any {
		return Decode(c.Text(c.Args[0]), c.String(1), c.String(2))
	})
	l.Add("hex(b)", 0, func(c Call) any { return hex.EncodeToString([]byte(c.Text(c.Args[0]))) })
	for name := range strings.FieldsSeq(`capitalize center count endswith expandtabs find index isalnum isalpha isascii isdigit islower
		isspace istitle isupper join ljust lower lstrip partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit
		rstrip split splitlines startswith strip swapcase title upper zfill`) {
		l.Add(name+"(*args, **named)", 0, func(c Call) any {
			args := value.Items(convertLeaves(value.Tuple(c.Rest), bytesAsText))
			return convertLeaves(c.invoke(stringMethods()[name], args, c.More), textAsBytes)
		})
	}
}

// privateUse starts some characters that have no case and are no space or digit, just as the bytes beyond ASCII.
const privateUse = 0xf700

func bytesAsText(v any) any {
	data, ok := v.(value.Bytes)
	if _, isText := v.(string); isText {
		Failf("a bytes-like object is required, not 'str'")
	} else if !ok {
		return v
	}
	return string(Map([]byte(data), func(b byte) rune { return rune(b) + rune(b>>7)*privateUse }))
}

func textAsBytes(v any) any {
	if text, ok := v.(string); ok {
		return value.Bytes(Map([]rune(text), func(r rune) byte { return byte(r) }))
	}
	return v
}

func convertLeaves(v any, f func(any) any) any {
	inner := func(item any) any { return convertLeaves(item, f) }
	switch v := v.(type) {
	case *value.List:
		return NewList(Map(v.Items, inner))
	case value.Tuple:
		return value.Tuple(Map(v, inner))
	}
	return f(v)
}
