package record

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/internal/base/urlcreds"
)

// passwordParameter finds a password in a URL's query.
var passwordParameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)[?&](?:ssl)?password=([^&]*)`) })

var errUnescaped = errors.New("in its user, password and parameters, write each of @ / ? # & % and the space as %XX, such as %40 for @")

// ParseURL reads a URL as libpq does, with the PG variables of the environment and ~/.pgpass. No error quotes a password,
// and it refuses a URL in which a part of one could be taken for something else, which a later error might quote.
func ParseURL(url string) (*pgx.ConnConfig, error) {
	url = strings.TrimSpace(url)
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("it must look like postgres://USER@HOST/DATABASE")
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, errUnescaped
	}
	config, err := pgx.ParseConfig(url)
	if err == nil {
		return config, nil
	}
	bare, _ := urlcreds.Cut(url)
	if at := passwordParameter().FindStringIndex(bare); at != nil {
		bare = bare[:at[0]]
	}
	if _, err := pgx.ParseConfig(bare); err != nil && strings.Contains(rest, "@") {
		return nil, err
	} else if err != nil { // without an @, what follows a colon may be a password all the same
		return nil, errors.New("it must look like postgres://USER@HOST:PORT/DATABASE?sslmode=verify-full, and any files that it names must be readable")
	}
	return nil, errUnescaped
}

// Passwords returns those that are in the URL, as written and as meant.
func (o Options) Passwords() (all []string) {
	if o.URL == "" {
		return nil
	}
	_, login := urlcreds.Cut(o.URL)
	if _, password, _ := strings.Cut(string(login), ":"); password != "" {
		all = append(all, password, urlcreds.Unescape(password))
	}
	for _, match := range passwordParameter().FindAllStringSubmatch(o.URL, -1) {
		all = append(all, match[1], urlcreds.Unescape(match[1]))
	}
	return all
}
