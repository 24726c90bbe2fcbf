package httpclient

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func env(pairs ...string) func(string) (string, bool) {
	variables := map[string]string{"NETRC": os.DevNull}
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		variables[name] = text
	}
	return func(name string) (string, bool) { text, ok := variables[name]; return text, ok }
}

// listen serves connections on loopback, and returns the address.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { defer conn.Close(); serve(conn) }()
		}
	}()
	return listener.Addr().String()
}

func readHead(conn net.Conn) (first string, header textproto.MIMEHeader) {
	lines := textproto.NewReader(bufio.NewReader(conn))
	first, _ = lines.ReadLine()
	header, _ = lines.ReadMIMEHeader()
	return strings.TrimSuffix(first, " HTTP/1.1"), header
}

// echo answers with a request's first line and credentials, unless it has a reply for that line.
func echo(replies map[string]string) func(net.Conn) {
	return func(conn net.Conn) {
		first, h := readHead(conn)
		if reply, ok := replies[first]; ok {
			fmt.Fprint(conn, reply)
		} else {
			fmt.Fprint(conn, "HTTP/1.0 200\n\n", strings.TrimSpace(first+" "+h.Get("Cookie")+h.Get("Authorization")+h.Get("Proxy-Authorization")))
		}
	}
}

// get returns the body, or else the error.
func get(t *testing.T, c Client, address string) string {
	if c.LookupEnv == nil {
		c.LookupEnv = env()
	}
	response, err := c.Do(t.Context(), Request{URL: address, BasicAtOnce: true})
	if err != nil {
		return "error: " + err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return "error: " + err.Error()
	}
	return string(text)
}

func TestWhatIsSentAndAccepted(t *testing.T) {
	const ok, moved = "HTTP/1.1 200 OK\r\n", "HTTP/1.1 302 Found\r\n"
	at := listen(t, echo(map[string]string{
		"GET /a/moved": moved + "Location: ../b c/é/50%?q=|\r\n\r\n",
		"GET /a/cookies": moved + "Location: /b\r\nSet-Cookie: j={\"a\": [1]}; Path=/\r\nSet-Cookie: a[b]=\"c\"; Path=/b\r\nSet-Cookie: here=1\r\n" +
			"Set-Cookie: s=1; Path=/; Secure\r\nSet-Cookie: d=1; Path=/; Domain=example.com\r\nSet-Cookie: o=1; Path=/; Expires=Thu, 01-Jan-1970 00:00:01 GMT\r\n\r\n",
		"GET /junk":    "HTTP/1.1 100 Continue\r\n\r\n" + ok + "junk\r\nX: \x01\r\nTransfer-Encoding: identity\r\nContent-Length: 2\r\n\r\nok and more",
		"GET /chunks":  ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n",
		"GET /cut":     ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n",
		"GET /to-file": moved + "Location: file:///dev/null\r\n\r\n",
	}))
	for address, want := range map[string]string{
		at + "/50%/a|b/../%2f?c=%#d": "GET /50%/a|b/../%2f?c=%",
		at + "?a\n":                  "GET /?a",
		"u:p%40%^@" + at:             "GET / " + Basic("u", "p@%^"),
		at + "/a/moved":              "GET /b%20c/%C3%A9/50%?q=|",
		at + "/a/cookies":            `GET /b a[b]="c"; j={"a": [1]}`,
		at + "/junk":                 "ok",
		at + "/chunks":               "ok",
		at + "/cut":                  "error: unexpected EOF",
		at + "/to-file":              "error: unsupported protocol for a redirect: file",
	} {
		if got := get(t, Client{}, "http://"+address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestProxyVariables(t *testing.T) {
	at, via := listen(t, echo(nil)), listen(t, echo(nil))
	direct, proxied := "GET /", "GET http://"+at+"/"
	for variables, want := range map[string]string{
		"HTTP_PROXY=" + via:                             proxied,
		"HTTP_PROXY=" + via + " http_proxy=":            direct,
		"http_proxy=http://u:p/#@" + via:                proxied + " " + Basic("u", "p/#"),
		"http_proxy=" + via + " no_proxy=*":             direct,
		"http_proxy=" + via + " no_proxy=x,*,7.0.0.1":   proxied,
		"http_proxy=" + via + " NO_PROXY=x," + at:       direct,
		"http_proxy=" + via + " no_proxy=127.0.0.1:1,,": proxied,
		"http_proxy=socks5://s3cret@" + via:             "error: http_proxy is not the URL of an HTTP proxy",
	} {
		if got := get(t, Client{LookupEnv: env(strings.Fields(variables)...)}, "http://"+at+"/"); got != want {
			t.Errorf("%s: got %s, want %s", variables, got, want)
		}
	}
}

func TestNamesThatOnlyTheSystemKnows(t *testing.T) {
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("only Linux has getent")
	}
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/getent", []byte("#!/bin/sh\necho '127.0.0.1       STREAM' $2"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	if got := get(t, Client{}, "http://"+strings.Replace(listen(t, echo(nil)), "127.0.0.1", "nss.invalid", 1)); got != "GET /" {
		t.Error(got)
	}
}

func TestNetrc(t *testing.T) {
	entries := parseNetrc("\ufeff# machine b\r\ndefault login d\r\nmachine A login old\nmachine a\n user u account x password \"p \\\"#\"\nmacdef m\nmachine a\n\n")
	if got := fmt.Sprint(entries); got != `map[:map[login:d] a:map[account:x login:u password:p "#]]` {
		t.Error(got)
	}
}

func TestFTP(t *testing.T) {
	data := listen(t, func(conn net.Conn) { fmt.Fprint(conn, "content") })
	var port int
	_, _ = fmt.Sscanf(data, "127.0.0.1:%d", &port)
	at := listen(t, func(conn net.Conn) {
		fmt.Fprint(conn, "220-Hello\r\n220 there\r\n")
		replies := map[string]string{
			"USER anonymous": "230 ok", "USER u": "331 more", "PASS p": "230 ok", "CWD a b": "250 ok", "TYPE I": "200 ok",
			"PASV": fmt.Sprintf("227 Passive (127,0,0,2,%d,%d).", port>>8, port&255), "RETR f": "150 f (7 bytes)\r\n226 ok", "RETR cut": "150 ok\r\n426 aborted",
		}
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if reply, ok := replies[lines.Text()]; ok {
				fmt.Fprint(conn, reply, "\r\n")
			} else {
				fmt.Fprint(conn, "550 no\r\n")
			}
		}
	})
	for address, want := range map[string]string{
		at + "/f": "content", "u:p@" + at + "/a%20b/f": "content", "u:q@" + at + "/f": "error: ftp error: 550", at + "/cut": "error: 426",
		at + "/f%0d%0aDELE f": "error: ftp error: a name holds a line break",
	} {
		if got := get(t, Client{}, "ftp://"+address); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestResolveAgreesWithNetURL(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := "http://h" + rapid.StringMatching(`(/[ab]){0,3}/?(\?q)?`).Draw(t, "base")
		link := rapid.StringMatching(`(//g/|/|https://g/)?((c|\.|\.\.)/){0,3}d(\?r/\.\./s)?`).Draw(t, "link")
		request, _ := http.NewRequest(http.MethodGet, base, nil)
		if want, _ := request.URL.Parse(link); Resolve(base, link) != want.String() && !strings.Contains(link, "//") {
			t.Fatal(Resolve(base, link), want)
		}
	})
}

func FuzzAnswers(f *testing.F) {
	f.Add("HTTP/1.1 302 x\r\nLocation: ../a\r\n b\r\nSet-Cookie: a=b; Domain=.h; Max-Age=1\r\n\r\n")
	f.Fuzz(func(_ *testing.T, text string) {
		parseNetrc(text)
		if response, err := readResponse(io.NopCloser(strings.NewReader(text)), http.MethodGet); err == nil {
			response.URL = "http://h/a"
			target, _, _ := parseAddress(response.Location())
			new(jar).take(target, response.Header.Values("Set-Cookie"))
			_, _ = io.Copy(io.Discard, response.Body)
		}
	})
}
