package httpclient

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

var key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// sign returns a certificate from an authority, or from itself.
func sign(t *testing.T, name string, c x509.Certificate, authority *x509.Certificate) *x509.Certificate {
	c.Subject, c.SerialNumber, c.NotAfter = pkix.Name{CommonName: name}, big.NewInt(0x7abcdef0), time.Now().Add(time.Hour)
	if authority == nil {
		authority, c.IsCA, c.BasicConstraintsValid = &c, true, true
	}
	der, err := x509.CreateCertificate(rand.Reader, &c, authority, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	signed, _ := x509.ParseCertificate(der)
	return signed
}

func withTLS(der []byte, serve func(net.Conn)) func(net.Conn) {
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	return func(conn net.Conn) {
		secured := tls.Server(conn, config)
		defer secured.Close()
		serve(secured)
	}
}

func localhost(at string) string { return strings.Replace(at, "127.0.0.1", "https://localhost", 1) }

func asPEM(c *x509.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
}

func TestCertificates(t *testing.T) {
	ca, narrow := sign(t, "ca", x509.Certificate{}, nil), sign(t, "narrow", x509.Certificate{PermittedDNSDomains: []string{"example.com"}}, nil)
	dir := testbed.Tree(t, map[string]string{"cas/1234abcd.0": asPEM(ca), "cas/narrow.crt": asPEM(narrow), "off/ca.pem.disabled": asPEM(ca)})
	plain, trusting := sign(t, "localhost", x509.Certificate{}, ca).Raw, Client{CAPath: dir + "/cas"}
	for name, c := range map[string]struct {
		der    []byte
		client Client
		want   string
	}{
		"only a common name":        {plain, trusting, "GET /"},
		"another common name":       {sign(t, "other", x509.Certificate{}, ca).Raw, trusting, "not localhost"},
		"a list of other names":     {sign(t, "localhost", x509.Certificate{DNSNames: []string{"other"}}, ca).Raw, trusting, "not localhost"},
		"past an authority's names": {sign(t, "localhost", x509.Certificate{}, narrow).Raw, trusting, "may not sign"},
		"an unknown authority":      {plain, Client{LookupEnv: env("SSL_CERT_DIR=" + dir + "/off")}, "unknown authority"},
		"a list of folders":         {plain, Client{LookupEnv: env("SSL_CERT_DIR=" + dir + "/none:" + dir + "/cas")}, "GET /"},
		"a negative serial":         {bytes.Replace(plain, []byte("\x7a\xbc\xde\xf0"), []byte("\xfa\xbc\xde\xf0"), 1), Client{Insecure: true}, "GET /"},
	} {
		if got := get(t, c.client, localhost(listen(t, withTLS(c.der, echo(nil))))); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTunnels(t *testing.T) {
	der := sign(t, "localhost", x509.Certificate{}, nil).Raw
	target := listen(t, withTLS(der, echo(nil)))
	tunnel := func(conn net.Conn) {
		if _, header := readHead(conn); header.Get("Proxy-Authorization") != Basic("u", "p") {
			fmt.Fprint(conn, "HTTP/1.1 407 no\r\n\r\n")
		} else if far, err := net.Dial("tcp", target); err == nil {
			defer far.Close()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(far, conn) }()
			_, _ = io.Copy(conn, far)
		}
	}
	plain := listen(t, tunnel)
	secure := listen(t, withTLS(der, func(conn net.Conn) {
		if conn.(*tls.Conn).Handshake() == nil {
			tunnel(conn)
		}
	}))
	for via, want := range map[string]string{
		"http://u:p@" + plain: "GET /", "https://u:p@" + plain: "GET /", "https://u:p@" + secure: "GET /",
		"http://u:q@" + plain: "error: proxyconnect " + plain + ": Tunnel connection failed: 407 Proxy Authentication Required",
	} {
		if got := get(t, Client{Insecure: true, LookupEnv: env("https_proxy=" + via)}, localhost(target)); got != want {
			t.Errorf("%s: got %s, want %s", via, got, want)
		}
	}
}

func TestCipherLists(t *testing.T) {
	for list, want := range map[string]int{
		"ECDHE-RSA-AES128-SHA256,DHE-RSA-AES128-SHA": 1, "ECDHE+AESGCM:@SECLEVEL=1": 4, "!ECDSA:ECDHE+AESGCM": 2, "kRSA+HIGH:-SHA1:AES128-SHA": 4, "NONE": 0,
	} {
		if ids, err := cipherSuites(list); len(ids) != want || (err != nil) != (want == 0) {
			t.Errorf("%s: %x, %v", list, ids, err)
		}
	}
}
