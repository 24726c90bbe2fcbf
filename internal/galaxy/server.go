package galaxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/muster/muster/internal/patient"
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

	client      *http.Client
	apis        map[string]string // the root of each version of the API
	accessToken string
}

// Limits on what a server may send.
const (
	maxReply = 64 << 20
	maxPages = 1000
)

var errNotFound = errors.New("not found")

// redact hides the credentials in a URL.
func redact(source string) string {
	if u, err := url.Parse(source); err == nil && u.User != nil && u.Scheme != "ssh" {
		u.User = url.User("xxxxx")
		return u.String()
	}
	return source
}

func (s *Server) owns(u *url.URL) bool {
	home, err := url.Parse(s.URL)
	return err == nil && home.Scheme == u.Scheme && home.Host == u.Host
}

func (s *Server) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return patient.Dial(ctx, network, address, s.Timeout)
}

func (s *Server) send(request *http.Request) (io.ReadCloser, error) {
	if s.client == nil {
		s.client = &http.Client{
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, DialContext: s.dial,
				TLSClientConfig: &tls.Config{InsecureSkipVerify: s.Insecure},
			},
			CheckRedirect: func(next *http.Request, via []*http.Request) error {
				if !s.owns(next.URL) {
					next.Header.Del("Authorization")
				}
				if len(via) >= 10 {
					return errors.New("too many redirects")
				}
				return nil
			},
		}
	}
	reply, err := s.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	} else if reply.StatusCode == http.StatusOK {
		return reply.Body, nil
	} else if reply.Body.Close(); reply.StatusCode == http.StatusNotFound {
		err = errNotFound
	} else {
		err = errors.New("HTTP " + reply.Status)
	}
	return nil, fmt.Errorf("could not get %s: %w", redact(request.URL.String()), err)
}

// open fetches any URL. Only those of the server itself get its credentials.
func (s *Server) open(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fmt.Errorf("%s is not a URL", redact(address))
	}
	switch {
	case !s.owns(request.URL):
	case s.Username != "":
		request.SetBasicAuth(s.Username, s.Password)
	case s.AuthURL != "":
		if err := s.signIn(ctx); err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+s.accessToken)
	case s.Token != "":
		request.Header.Set("Authorization", "Token "+s.Token)
	}
	return s.send(request)
}

func (s *Server) signIn(ctx context.Context) error {
	if s.accessToken != "" {
		return nil
	}
	form := url.Values{"client_id": {cmp.Or(s.ClientID, "cloud-services")}, "grant_type": {"client_credentials"}}
	if s.Token != "" {
		form["grant_type"], form["refresh_token"] = []string{"refresh_token"}, []string{s.Token}
	}
	if s.ClientSecret != "" {
		form.Set("client_secret", s.ClientSecret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.AuthURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	var grant struct {
		AccessToken string `json:"access_token"`
	}
	body, err := s.send(request)
	if err == nil {
		err = decode(body, s.AuthURL, &grant)
	}
	s.accessToken = grant.AccessToken
	return err
}

func decode(body io.ReadCloser, address string, into any) error {
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxReply)).Decode(into); err != nil {
		return fmt.Errorf("the reply from %s is not the JSON that was expected: %w", redact(address), err)
	}
	return nil
}

func (s *Server) get(ctx context.Context, address string, into any) error {
	body, err := s.open(ctx, address)
	if err != nil {
		return err
	}
	return decode(body, address, into)
}

// resolve returns the URL that a link in the reply from base leads to.
func resolve(base, link string) string {
	u, err := url.Parse(base)
	if err == nil {
		u, err = u.Parse(link)
	}
	if err != nil {
		return link
	}
	return u.String()
}

// api returns the root of the first of the versions of the API that the server has, with a final slash.
func (s *Server) api(ctx context.Context, versions ...string) (string, error) {
	if s.apis == nil {
		var index struct {
			Versions map[string]string `json:"available_versions"`
		}
		root := strings.TrimSuffix(s.URL, "/") + "/"
		if err := s.get(ctx, root, &index); index.Versions == nil {
			root += "api/"
			if again := s.get(ctx, root, &index); errors.Is(again, errNotFound) && err != nil {
				return "", fmt.Errorf("%s is not a Galaxy server: %s", redact(s.URL), err.Error())
			} else if again != nil {
				return "", again
			}
		}
		s.apis = map[string]string{}
		for version, path := range index.Versions {
			s.apis[version] = strings.TrimSuffix(resolve(root, path), "/") + "/"
		}
	}
	for _, version := range versions {
		if root := s.apis[version]; root != "" {
			return root, nil
		}
	}
	return "", fmt.Errorf("%s has no API of version %s: %w", redact(s.URL), versions[0], errNotFound)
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
		address = resolve(address, next)
	}
	return nil, fmt.Errorf("the list at %s does not end", redact(address))
}
