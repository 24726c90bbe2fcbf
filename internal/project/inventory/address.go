package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// ParseAddress splits a host name or IP address from its port, which is 0 where there is none. An IPv6 address with a
// port stands in brackets. It returns false for text that is not an address.
func ParseAddress(text string) (host string, port int, ok bool) {
	host, port = splitPort(text)
	return host, port, isAddress(host)
}

// parseRanged is [ParseAddress] for text that may hold ranges.
func parseRanged(text string) (pattern string, port int, ok bool) {
	pattern, port = splitPort(text)
	example := pattern
	for {
		head, bounds, tail, found := cutRange(example)
		if !found {
			return pattern, port, isAddress(example)
		}
		fields := strings.Split(bounds, ":")
		for _, field := range fields {
			if field == "" || strings.ContainsFunc(field, func(r rune) bool { return !isWordChar(r) }) {
				return pattern, port, false
			}
		}
		if len(fields) < 2 {
			return pattern, port, false
		}
		example = head + "0" + tail
	}
}

func splitPort(text string) (string, int) {
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 || !isDigits(text[colon+1:]) {
		return text, 0
	}
	host := text[:colon]
	port, _ := strconv.Atoi(text[colon+1:])
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' && closingBracket(host) == len(host)-1 {
		return host[1 : len(host)-1], port
	}
	for rest := host; ; {
		head, _, tail, found := cutRange(rest)
		if strings.Contains(head, ":") {
			return text, 0 // the colons are those of an IPv6 address
		}
		if rest = tail; !found {
			return host, port
		}
	}
}

// closingBracket returns where the bracket that opens text is closed.
func closingBracket(text string) int {
	depth := 0
	return strings.IndexFunc(text, func(r rune) bool {
		switch r {
		case '[':
			depth++
		case ']':
			depth--
		}
		return depth == 0
	})
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func isAddress(host string) bool {
	if strings.Contains(host, ":") {
		_, err := netip.ParseAddr(host)
		return err == nil
	}
	for label := range strings.SplitSeq(host, ".") {
		if label == "" || label[0] == '-' || strings.ContainsAny(label[len(label)-1:], "-_") ||
			strings.ContainsFunc(label, func(r rune) bool { return r != '-' && !isWordChar(r) }) {
			return false
		}
	}
	return true
}

func cutRange(pattern string) (head, bounds, tail string, found bool) {
	head, rest, opened := strings.Cut(pattern, "[")
	bounds, tail, closed := strings.Cut(rest, "]")
	if !opened || !closed {
		return pattern, "", "", false
	}
	return head, bounds, tail, true
}

// maxExpansion is the most hosts that one pattern may stand for.
const maxExpansion = 1_000_000

func errTooManyHosts() error {
	return fmt.Errorf("host range stands for more than %d hosts", maxExpansion)
}

// expand returns the hosts that text such as web[01:20]:2222 stands for, and their port.
func expand(text string) (names []string, port int, err error) {
	rest, port, ok := parseRanged(text)
	if !ok {
		rest, port = text, 0
	}
	if !strings.Contains(rest, "[") {
		return []string{rest}, port, nil
	}
	for names = []string{""}; rest != ""; {
		head, bounds, tail, found := cutRange(rest)
		steps := []string{""}
		if found {
			steps, err = expandBounds(bounds)
		} else if strings.Contains(head, "[") {
			err = errors.New("host range has no closing ']'")
		}
		if err == nil && len(names)*len(steps) > maxExpansion {
			err = errTooManyHosts()
		}
		if err != nil {
			return nil, 0, err
		}
		longer := make([]string, 0, len(names)*len(steps))
		for _, name := range names {
			for _, step := range steps {
				longer = append(longer, name+head+step)
			}
		}
		names, rest = longer, tail
	}
	return names, port, nil
}

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

func expandBounds(bounds string) ([]string, error) {
	fields := strings.Split(bounds, ":")
	if len(fields) != 2 && len(fields) != 3 {
		return nil, errors.New("host range must be begin:end or begin:end:step")
	}
	begin, end := fields[0], fields[1]
	stride, err := strconv.Atoi(append(fields, "1")[2])
	if begin == "" {
		begin = "0"
	}
	switch padded := len(begin) > 1 && begin[0] == '0'; {
	case end == "":
		return nil, errors.New("host range must specify end value")
	case err != nil || stride < 1:
		return nil, errors.New("host range must have a step of 1 or more")
	case padded && len(begin) != len(end):
		return nil, errors.New("host range must specify equal-length begin and end formats")
	case len(begin) == 1 && len(end) == 1 && strings.Contains(letters, begin) && strings.Contains(letters, end):
		first, last := strings.Index(letters, begin), strings.Index(letters, end)
		if first > last {
			return nil, errors.New("host range must have begin <= end")
		}
		return count(first, last, stride, func(i int) string { return letters[i : i+1] })
	}
	first, badFirst := strconv.Atoi(begin)
	last, badLast := strconv.Atoi(end)
	if badFirst != nil || badLast != nil || first < 0 {
		return nil, fmt.Errorf("host range [%s] must run from a number to a number, or from a letter to a letter", bounds)
	}
	return count(first, last, stride, func(i int) string { return fmt.Sprintf("%0*d", len(begin), i) })
}

func count(first, last, stride int, format func(int) string) ([]string, error) {
	if first > last {
		return nil, nil
	}
	if (last-first)/stride >= maxExpansion {
		return nil, errTooManyHosts()
	}
	steps := make([]string, (last-first)/stride+1)
	for i := range steps {
		steps[i] = format(first + i*stride)
	}
	return steps, nil
}

// ShortName returns the variable inventory_hostname_short: a name up to its first dot, or a whole IP address.
func ShortName(name string) string {
	if strings.Trim(name, "0123456789.") == "" || strings.Contains(name, ":") {
		return name
	}
	short, _, _ := strings.Cut(name, ".")
	return cmp.Or(short, name)
}
