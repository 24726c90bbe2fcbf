package httpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// exchange sends one request on a connection of its own.
func (c *Client) exchange(ctx context.Context, r *Request, header http.Header, target address) (*Response, error) {
	via, err := c.proxyFor(target)
	if err != nil {
		return nil, err
	} else if target.scheme == "file" {
		return nil, errors.New("unsupported protocol for a redirect: file")
	} else if target.scheme == "ftp" && via == nil {
		return c.ftp(ctx, r, target)
	}
	resource := target.requestURI()
	if via != nil && target.scheme != "https" {
		resource = target.String()
		via.authorize(header)
	}
	header.Set("Host", cmp.Or(header.Get("Host"), target.authority))
	header.Set("Accept-Encoding", cmp.Or(header.Get("Accept-Encoding"), "identity"))
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), "ansible-httpget"))
	header.Set("Connection", "close")
	header.Del("Transfer-Encoding")
	if header.Del("Content-Length"); r.Body != nil || slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.Method) {
		header.Set("Content-Length", strconv.FormatInt(r.Size, 10))
	}
	head, err := formatHead(r.Method, resource, header)
	if err != nil {
		return nil, err
	}
	content := io.NopCloser(strings.NewReader(""))
	if r.Body != nil && r.Size > 0 {
		if content, err = r.Body(); err != nil {
			return nil, err
		}
	}
	defer content.Close()
	conn, err := c.connect(ctx, target, via)
	if err != nil {
		return nil, err
	}
	w := bufio.NewWriterSize(conn, 32<<10)
	_, sendErr := io.CopyN(w, io.MultiReader(bytes.NewReader(head), content), int64(len(head))+r.Size)
	sendErr = cmp.Or(sendErr, w.Flush())
	// A server that refuses a request may hang up before it has all of it, and has still answered.
	if _, hungUp := errors.AsType[*net.OpError](sendErr); sendErr == nil || hungUp {
		var response *Response
		if response, err = readResponse(conn, r.Method); err == nil && (sendErr == nil || response.Status >= http.StatusMultipleChoices) {
			return response, nil
		}
	}
	conn.Close()
	return nil, cmp.Or(ctx.Err(), sendErr, err)
}

func formatHead(method, resource string, header http.Header) ([]byte, error) {
	head := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %s\r\n", method, resource, header.Get("Host"))
	for _, name := range slices.Sorted(maps.Keys(header)) {
		text := header[name][0]
		if name == "" || strings.ContainsAny(name, ": \t\r\n") || strings.ContainsAny(text, "\r\n\x00") {
			return nil, fmt.Errorf("the header %q has a line break, or a name that is not valid", name)
		}
		if name != "Host" {
			head = fmt.Appendf(head, "%s: %s\r\n", title(name), text)
		}
	}
	return append(head, "\r\n"...), nil
}

// title starts each word of a name with a capital, as Python does.
func title(name string) string {
	out, inWord := []byte(strings.ToLower(name)), false
	for i, c := range out {
		isLetter := c >= 'a' && c <= 'z'
		if isLetter && !inWord {
			out[i] -= 'a' - 'A'
		}
		inWord = isLetter
	}
	return string(out)
}

// maxHead bounds the status line and the headers of a response.
const maxHead = 8 << 20

// ErrNoAnswer says that a connection ended, fell silent or spoke something else where a response should have begun.
var ErrNoAnswer = errors.New("the server did not answer in HTTP")

// readResponse passes over lines that are no header, as Python does, since the servers of appliances send them.
func readResponse(conn io.ReadCloser, method string) (*Response, error) {
	limited := &io.LimitedReader{R: conn, N: maxHead}
	lines, r := bufio.NewReader(limited), &Response{}
	for r.Status < http.StatusOK && r.Status != http.StatusSwitchingProtocols {
		if err := r.readHead(lines); err != nil {
			return nil, err
		}
	}
	limited.N = 1<<63 - 1
	var content io.Reader = lines
	switch size, err := strconv.ParseInt(r.Header.Get("Content-Length"), 10, 64); {
	case method == http.MethodHead || r.Status < http.StatusOK || r.Status == http.StatusNoContent || r.Status == http.StatusNotModified:
		content = http.NoBody
	case strings.EqualFold(r.Header.Get("Transfer-Encoding"), "chunked"):
		content = httputil.NewChunkedReader(lines)
	case err == nil && size >= 0:
		content = &exactReader{io.LimitedReader{R: lines, N: size}}
	}
	r.Body = body{content, conn}
	return r, nil
}

func (r *Response) readHead(lines *bufio.Reader) error {
	line, err := lines.ReadString('\n')
	version, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	code, reason, _ := strings.Cut(strings.TrimSpace(rest), " ")
	r.Status, _ = strconv.Atoi(code)
	if r.Reason, r.Header = reason, (http.Header{}); err != nil {
		return fmt.Errorf("%w: %w", ErrNoAnswer, err)
	} else if !strings.HasPrefix(version, "HTTP/") || r.Status < 100 || r.Status > 999 {
		return ErrNoAnswer
	}
	var last []string
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return fmt.Errorf("the server's headers do not end: %w", err)
		}
		switch name, text, isHeader := strings.Cut(line, ":"); {
		case line == "\r\n" || line == "\n":
			return nil
		case line[0] == ' ' || line[0] == '\t':
			if last != nil {
				last[len(last)-1] += " " + strings.TrimSpace(line)
			}
		case isHeader:
			r.Header.Add(name, strings.Trim(text, " \t\r\n"))
			last = r.Header.Values(name)
		}
	}
}

// exactReader makes an error of a body that is cut short.
type exactReader struct{ rest io.LimitedReader }

func (e *exactReader) Read(p []byte) (int, error) {
	n, err := e.rest.Read(p)
	if errors.Is(err, io.EOF) && e.rest.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// HeaderBytes encodes a header's text as Python does, in Latin-1, unless it has other characters.
func HeaderBytes(text string) string {
	if encoded, err := charmap.ISO8859_1.NewEncoder().String(text); err == nil {
		return encoded
	}
	return text
}

// HeaderText is the reverse of [HeaderBytes].
func HeaderText(raw string) string {
	text, _ := charmap.ISO8859_1.NewDecoder().String(raw) // every byte is a character
	return text
}
