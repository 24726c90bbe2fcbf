package filter

import (
	"cmp"
	"crypto"
	_ "crypto/md5" // each of these makes its hashes available by number
	"crypto/sha1"
	_ "crypto/sha256" // as above
	_ "crypto/sha3"   // as above
	_ "crypto/sha512" // as above
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"time"

	_ "golang.org/x/crypto/blake2b"   // as above
	_ "golang.org/x/crypto/blake2s"   // as above
	_ "golang.org/x/crypto/md4"       //nolint:staticcheck // Samba's and RADIUS's passwords are hashed with it
	_ "golang.org/x/crypto/ripemd160" //nolint:staticcheck // the user chooses the hash

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

func addText(l jinja.Library) {
	l.Add("quote(a)", 0, func(c jinja.Call) any {
		if c.Args[0] == nil {
			return shell.Quote("")
		}
		return shell.Quote(bytesOf(c, 0))
	})
	l.Add("split(s, sep=None, maxsplit=-1)", 0, func(c jinja.Call) any {
		return value.ListOf(jinja.Split(c.String(0), c.Args[1], c.Int(2)))
	})
	l.Add("comment(text, style='plain', **options)", 0, comment)
	l.Add("b64encode(string, encoding='utf-8', urlsafe=False)", 0, func(c jinja.Call) any {
		alphabet := base64.StdEncoding
		if c.Bool(2) {
			alphabet = base64.URLEncoding
		}
		return alphabet.EncodeToString([]byte(jinja.Encode(bytesOf(c, 0), c.String(1), "surrogateescape")))
	})
	l.Add("b64decode(string, encoding='utf-8', urlsafe=False)", 0, func(c jinja.Call) any {
		return jinja.Decode(decodeBase64(bytesOf(c, 0), c.Bool(2)), c.String(1), "surrogateescape")
	})
	l.Add("hash(data, hashtype='sha1')", 0, func(c jinja.Call) any { return digest(c.String(1), bytesOf(c, 0)) })
	l.Add("md5(data)", 0, func(c jinja.Call) any { return digest("md5", bytesOf(c, 0)) })
	l.Add("sha1|checksum(data)", 0, func(c jinja.Call) any { return digest("sha1", bytesOf(c, 0)) })
	l.Add("to_uuid(string, namespace='361E6D51-FAEC-444A-9079-341386DA8E2E')", 0, toUUID)
	l.Add("urldecode(string)", 0, func(c jinja.Call) any { return unquote(strings.ReplaceAll(c.String(0), "+", " ")) })
	l.Add("urlsplit(value, query='', alias='urlsplit')", 0, func(c jinja.Call) any {
		parts := c.Plain(plugin.SplitURL(c.String(0))).(*value.Dict)
		if !c.Bool(1) {
			return parts
		} else if part, ok := parts.Get(c.String(1)); ok {
			return part
		}
		return fail("%s: unknown URL component: %s", c.Show(2), c.Show(1))
	})
	l.Add("to_datetime(string, format='%Y-%m-%d %H:%M:%S')", 0, func(c jinja.Call) any {
		return jinja.Strptime(c.String(0), c.String(1))
	})
	l.Add("strftime(string_format, second=None, utc=False)", jinja.Impure, strftime)
}

// bytesOf returns an argument as the bytes that stand for it.
func bytesOf(c jinja.Call, i int) string {
	if data, ok := c.Args[i].(value.Bytes); ok {
		return string(data)
	}
	return c.Show(i)
}

// decodeBase64 skips what is not in the alphabet, as Python does.
func decodeBase64(text string, urlSafe bool) string {
	if urlSafe {
		text = strings.NewReplacer("-", "+", "_", "/").Replace(text)
	}
	data, padding, _ := strings.Cut(strings.TrimLeft(text, "="), "=")
	clean := strings.Map(func(r rune) rune {
		if r == '+' || r == '/' || r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' {
			return r
		}
		return -1
	}, data)
	if len(clean)%4 > 0 && (data == text || len(clean)%4+1+strings.Count(padding, "=") < 4) {
		jinja.Failf("Incorrect padding")
	}
	return string(jinja.Must(base64.RawStdEncoding.DecodeString(clean)))
}

var (
	hashes = map[string]crypto.Hash{
		"md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384,
		"sha512": crypto.SHA512, "sha512224": crypto.SHA512_224, "sha512256": crypto.SHA512_256,
		"sha3224": crypto.SHA3_224, "sha3256": crypto.SHA3_256, "sha3384": crypto.SHA3_384, "sha3512": crypto.SHA3_512,
		"blake2b": crypto.BLAKE2b_512, "blake2s": crypto.BLAKE2s_256, "md4": crypto.MD4, "ripemd160": crypto.RIPEMD160,
	}
	hashSpellings = strings.NewReplacer("sha2-", "sha", "-", "", "_", "", "blake2b512", "blake2b", "blake2s256", "blake2s")
)

func digest(algorithm, data string) string {
	kind, ok := hashes[algorithm]
	if !ok {
		kind, ok = hashes[hashSpellings.Replace(strings.ToLower(algorithm))]
	}
	if !ok {
		jinja.Failf("unsupported hash type %s", algorithm)
	}
	h := kind.New()
	h.Write([]byte(data))
	return hex.EncodeToString(h.Sum(nil))
}

func toUUID(c jinja.Call) any {
	namespace, err := hex.DecodeString(strings.NewReplacer("urn:", "", "uuid:", "", "{", "", "}", "", "-", "").Replace(c.Show(1)))
	if err != nil || len(namespace) != 16 {
		jinja.Failf("Invalid value '%s' for 'namespace': badly formed hexadecimal UUID string", c.Show(1))
	}
	sum := sha1.Sum(append(namespace, jinja.UTF8(bytesOf(c, 0))...))
	sum[6], sum[8] = sum[6]&0x0f|0x50, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// unquote resolves %XX. Unlike net/url, it leaves a stray % alone.
func unquote(text string) string {
	return percentEscapes.ReplaceAllStringFunc(text, func(run string) string {
		return jinja.Decode(string(jinja.Must(hex.DecodeString(strings.ReplaceAll(run, "%", "")))), "utf-8", "replace")
	})
}

var percentEscapes = regexp.MustCompile(`(%[[:xdigit:]]{2})+`)

func strftime(c jinja.Call) any {
	plugin.Varies(c.State, "the time", c.Args[1] == nil)
	t := time.Now()
	if c.Args[1] != nil {
		seconds, ok := jinja.ToFloat(c.Args[1])
		if !ok {
			jinja.Failf("Invalid value for epoch value (%s)", c.Show(1))
		}
		t = jinja.FromTimestamp(seconds)
	}
	if c.Bool(2) {
		t = t.UTC()
	}
	return jinja.Strftime(value.Time{Time: t, Aware: true}, c.String(0))
}

func comment(c jinja.Call) any {
	style, ok := map[string][3]string{
		"plain": {"", "# "}, "erlang": {"", "% "}, "c": {"", "// "}, "cblock": {"/*", " * ", " */"}, "xml": {"<!--", " - ", "-->"},
	}[c.String(1)]
	if !ok {
		jinja.Failf("Invalid style '%s'. The styles are plain, erlang, c, cblock and xml.", c.Show(1))
	}
	option := func(name, fallback string) string {
		if v, ok := c.More.Get(name); ok && !value.Truth(v) && name != "postfix" && name != "decoration" {
			return ""
		} else if ok && (plugin.IsList(v) || plugin.IsDict(v)) {
			jinja.Failf("%s must be a string", name)
		} else if ok {
			return c.Str(v)
		}
		return fallback
	}
	count := func(name string) int { return jinja.AsInt(cmp.Or[any](c.More.At(name), int64(1))) }
	newline, decoration := option("newline", "\n"), option("decoration", style[1])
	bare := strings.TrimRight(decoration, " \t\n")
	var text string
	if beginning := option("beginning", style[0]); beginning != "" {
		text = beginning + newline
	}
	if prefix := option("prefix", bare); prefix == newline {
		text += jinja.Repeat(newline, count("prefix_count"))
	} else if prefix != "" {
		text += jinja.Repeat(prefix+newline, count("prefix_count"))
	}
	text += strings.ReplaceAll(decoration+strings.ReplaceAll(c.String(0), newline, newline+decoration), decoration+newline, bare+newline)
	text += jinja.Repeat(newline+option("postfix", bare), count("postfix_count"))
	if end := option("end", style[2]); end != "" {
		text += newline + end
	}
	return text
}
