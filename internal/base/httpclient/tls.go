package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

// secure starts TLS on a connection, and closes it if that fails.
func (c *Client) secure(ctx context.Context, conn net.Conn, host string) (net.Conn, error) {
	if err := c.prepareTLS(); err != nil {
		conn.Close()
		return nil, err
	}
	config := c.tls.Clone()
	if config.ServerName = host; !c.Insecure {
		config.VerifyConnection = func(state tls.ConnectionState) error { return c.trust.verify(state.PeerCertificates, host) }
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secured, nil
}

// prepareTLS takes many times as long as a plain request, so it waits for the first that needs it.
func (c *Client) prepareTLS() (err error) {
	if c.tls != nil {
		return nil
	}
	// Go's own check cannot fall back on the common name, so [trust.verify] takes its place. IIS asks for a client's
	// certificate by renegotiating.
	config := &tls.Config{InsecureSkipVerify: true, Renegotiation: tls.RenegotiateOnceAsClient}
	if config.CipherSuites, err = cipherSuites(c.Ciphers); err != nil {
		return err
	}
	if c.ClientCert != "" {
		pair, err := tls.LoadX509KeyPair(c.ClientCert, cmp.Or(c.ClientKey, c.ClientCert))
		if err != nil {
			return fmt.Errorf("client_cert: %w", err)
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	if !c.Insecure {
		if c.trust, err = c.loadTrust(); err != nil {
			return err
		}
	}
	c.tls = config
	return nil
}

// cipherSuites reads a list as openssl-ciphers(1) describes it: names and selectors, joined by +, and removed by - or
// for good by !. What is unknown selects nothing. The default is Python's, with SHA-1 too, as Go has it.
func cipherSuites(list string) (ids []uint16, err error) {
	suites := slices.DeleteFunc(append(tls.CipherSuites(), tls.InsecureCipherSuites()...), func(s *tls.CipherSuite) bool {
		return strings.Contains(s.Name, "RC4") || !strings.Contains(s.Name, "_WITH_")
	})
	banned := map[uint16]bool{}
	for term := range strings.FieldsFuncSeq(cmp.Or(list, "ECDHE+HIGH"), func(r rune) bool { return strings.ContainsRune(":, ", r) }) {
		wanted := strings.Split(strings.Split(strings.TrimLeft(term, "!-"), "@")[0], "+")
		for _, suite := range suites {
			has := selectors(suite)
			switch {
			case slices.ContainsFunc(wanted, func(word string) bool { return !slices.Contains(has, word) }):
			case term[0] == '!' || term[0] == '-':
				ids, banned[suite.ID] = slices.DeleteFunc(ids, func(id uint16) bool { return id == suite.ID }), banned[suite.ID] || term[0] == '!'
			case !banned[suite.ID] && !slices.Contains(ids, suite.ID):
				ids = append(ids, suite.ID)
			}
		}
	}
	if len(ids) == 0 {
		return nil, errors.New("ciphers: No cipher can be selected; muster has the ECDHE and RSA suites with AES, ChaCha20 and 3DES")
	}
	return ids, nil
}

// selectors lists the words by which OpenSSL selects a suite.
func selectors(suite *tls.CipherSuite) []string {
	name := strings.NewReplacer("TLS_RSA_WITH_", "", "TLS_", "", "WITH_", "", "AES_", "AES", "3DES_EDE_CBC", "DES-CBC3", "CBC_", "",
		"POLY1305_SHA256", "POLY1305", "_", "-").Replace(suite.Name)
	words := []string{name, suite.Name, "ALL"}
	for part, more := range map[string]string{
		"TLS_RSA_": "RSA kRSA", "_RSA_": "aRSA", "_ECDSA_": "ECDSA aECDSA", "_ECDHE_": "ECDHE EECDH ECDH kECDHE kEECDH",
		"_AES_": "AES HIGH DEFAULT", "_AES_128_": "AES128", "_AES_256_": "AES256", "_GCM_": "AESGCM", "_CBC_": "CBC",
		"_CHACHA20_": "CHACHA20 HIGH DEFAULT TLSv1.2", "_3DES_": "3DES MEDIUM", "CBC_SHA256.": "SHA256 TLSv1.2", "GCM_SHA": "TLSv1.2",
		"_SHA.": "SHA SHA1",
	} {
		if strings.Contains(suite.Name+".", part) {
			words = append(words, strings.Fields(more)...)
		}
	}
	return words
}
