package galaxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/httpclient"
	"github.com/muster/muster/internal/base/urlcreds"
)

// Server is a Galaxy server, or an automation hub, with the credentials for it.
type Server struct {
	Name, URL          string
	Token              string
	Username, Password string
	// With AuthURL, Token or ClientSecret is exchanged there for an access token.
	AuthURL, ClientID, ClientSecret string
	Insecure                        bool
	// Timeout bounds the wait for a connection, and each silence on it.
	Timeout time.Duration
	// Warn hears of each request that is to be tried again.
	Warn diag.Warner

	client      httpclient.Client
	apis        map[string]string // the root of each version of the API
	accessToken string
	renewAt     time.Time // zero where the token has no stated end
}

// Limits on what a server may send.
const (
	maxReply = 64 << 20
	maxPages = 1000
)

var errNotFound = errors.New("not found")

// send makes a request, and returns the body of a successful answer.
func (s *Server) send(ctx context.Context, r httpclient.Request) (io.ReadCloser, error) {
	s.client.Timeout, s.client.Insecure, r.Decompress = s.Timeout, s.Insecure, true
	reply, err := s.client.Do(ctx, r)
	if err == nil {
		if reply.Status == http.StatusOK {
			return reply.Body, nil
		}
		reply.Body.Close()
		if err = (refusal{reply.Status, reply.Reason, reply.Header.Get("Retry-After")}); reply.Status == http.StatusNotFound {
			err = errNotFound
		}
	}
	return nil, fmt.Errorf("could not get %s: %w", urlcreds.Redact(r.URL), err)
}

// open fetches any URL. Only those of the server itself get its credentials, and any other may get those in ~/.netrc.
func (s *Server) open(ctx context.Context, address string) (io.ReadCloser, error) {
	r := httpclient.Request{URL: address, Header: http.Header{}}
	_, login := urlcreds.Cut(address)
	if _, home := urlcreds.Cut(s.URL); login == "" && httpclient.SameServer(s.URL, address) {
		login = home
	}
	r.Username, r.Password = login.Decoded()
	switch r.BasicAtOnce = true; {
	case !httpclient.SameServer(s.URL, address):
	case s.Username != "":
		r.Username, r.Password = s.Username, s.Password
	case s.AuthURL != "":
		return s.sendSignedIn(ctx, r)
	case s.Token != "":
		r.Header.Set("Authorization", "Token "+s.Token)
	}
	return s.send(ctx, r)
}

// sendSignedIn renews the access token when its time is nearly up, and when the server no longer takes it.
func (s *Server) sendSignedIn(ctx context.Context, r httpclient.Request) (io.ReadCloser, error) {
	for {
		fresh := s.accessToken == "" || !s.renewAt.IsZero() && time.Now().After(s.renewAt)
		if fresh {
			if err := s.signIn(ctx); err != nil {
				return nil, err
			}
		}
		r.Header.Set("Authorization", "Bearer "+s.accessToken)
		body, err := s.send(ctx, r)
		if refused, _ := errors.AsType[refusal](err); fresh || refused.status != http.StatusUnauthorized && refused.status != http.StatusForbidden {
			return body, err
		}
		s.accessToken = ""
	}
}

func (s *Server) signIn(ctx context.Context) error {
	form := url.Values{"client_id": {cmp.Or(s.ClientID, "cloud-services")}, "grant_type": {"client_credentials"}}
	if s.Token != "" {
		form["grant_type"], form["refresh_token"] = []string{"refresh_token"}, []string{s.Token}
	}
	if s.ClientSecret != "" {
		form.Set("client_secret", s.ClientSecret)
	}
	var grant struct {
		AccessToken string      `json:"access_token"`
		ExpiresIn   json.Number `json:"expires_in"`
	}
	text, asked := form.Encode(), time.Now()
	body, err := s.send(ctx, httpclient.Request{
		Method: http.MethodPost, URL: s.AuthURL, Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
		Body: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }, Size: int64(len(text)),
	})
	if err == nil {
		err = decode(body, s.AuthURL, &grant)
	}
	s.accessToken, s.renewAt = grant.AccessToken, time.Time{}
	if seconds, err := grant.ExpiresIn.Float64(); err == nil {
		s.renewAt = asked.Add(time.Duration(0.9 * seconds * float64(time.Second)))
	}
	return err
}

func decode(body io.ReadCloser, address string, into any) error {
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxReply)).Decode(into); err != nil {
		return fmt.Errorf("the reply from %s is not the JSON that was expected: %w", urlcreds.Redact(address), err)
	}
	return nil
}

func (s *Server) get(ctx context.Context, address string, into any) error {
	return s.persist(ctx, func() error {
		body, err := s.open(ctx, address)
		if err != nil {
			return err
		}
		return decode(body, address, into)
	})
}

// api returns the root of the first of the versions of the API that the server has, with a final slash.
func (s *Server) api(ctx context.Context, versions ...string) (string, error) {
	if s.apis == nil {
		var index struct {
			Versions map[string]string `json:"available_versions"`
		}
		root := strings.TrimSuffix(s.URL, "/") + "/"
		if err := s.get(ctx, root, &index); isPassing(err) {
			return "", err
		} else if index.Versions == nil {
			root += "api/"
			if again := s.get(ctx, root, &index); errors.Is(again, errNotFound) && err != nil {
				return "", fmt.Errorf("%s is not a Galaxy server: %s", urlcreds.Redact(s.URL), err.Error())
			} else if again != nil {
				return "", again
			}
		}
		s.apis = map[string]string{}
		for version, path := range index.Versions {
			s.apis[version] = strings.TrimSuffix(httpclient.Resolve(root, path), "/") + "/"
		}
	}
	for _, version := range versions {
		if root := s.apis[version]; root != "" {
			return root, nil
		}
	}
	return "", fmt.Errorf("%s has no API of version %s: %w", urlcreds.Redact(s.URL), versions[0], errNotFound)
}

// listAll follows the pages of a list, in any of the forms that the versions of the API have.
func listAll[T any](ctx context.Context, s *Server, address string) (items []T, err error) {
	for range maxPages {
		var page struct {
			Data, Results []T
			Next          string
			Links         struct{ Next string }
		}
		if err := s.get(ctx, address, &page); err != nil {
			return nil, err
		}
		items = append(append(items, page.Data...), page.Results...)
		next := cmp.Or(page.Links.Next, page.Next)
		if next == "" {
			return items, nil
		}
		address = httpclient.Resolve(address, next)
	}
	return nil, fmt.Errorf("the list at %s does not end", urlcreds.Redact(address))
}
