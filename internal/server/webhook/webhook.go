// Package webhook posts the record's news to a URL, in order and at least once, signed as Standard Webhooks has it.
//
// The record holds the news, and how far the webhook has come. So a restart loses none, and repeats at most one item.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/standing"
	"github.com/muster/muster/internal/secret/tokenfile"
)

const (
	// answerTime is how long the receiver may take.
	answerTime = 15 * time.Second
	// maxPause bounds the wait between attempts, which doubles from that between two looks for news.
	maxPause = 5 * time.Minute

	secretPrefix = "whsec_"
)

// Options are what a [Sender] is given.
type Options struct {
	// URL may hold a secret, as those of chat services do, so it is never shown or kept.
	URL string
	// SecretFile has the key of the signatures, and is made if it does not exist.
	SecretFile string
	// Name tells this webhook from others that read the same record.
	Name  string
	Store *record.Store
	Log   *log.Logger
	// Every is how often it looks for news. Zero means each second.
	Every time.Duration
}

// Sender is a webhook.
type Sender struct {
	Options
	key    []byte
	client *http.Client
	// position is that of the last news that was delivered.
	position            atomic.Int64
	delivered, failures atomic.Int64
}

// progress is a webhook's note in the record.
type progress struct {
	Version  int   `json:"version"`
	Position int64 `json:"position"`
}

// New returns a sender. The first of its name starts with the news that comes after now.
func New(o Options) (*Sender, error) {
	o.Every = cmp.Or(o.Every, time.Second)
	// A redirect would take the news, and its signature, to a place that nobody chose.
	s := &Sender{Options: o, client: &http.Client{
		Timeout: answerTime, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	fresh := make([]byte, 32)
	rand.Read(fresh)
	secret, err := tokenfile.Load(o.SecretFile, secretPrefix+base64.StdEncoding.EncodeToString(fresh))
	if err != nil {
		return nil, err
	}
	if s.key, err = base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix)); err != nil || !strings.HasPrefix(secret, secretPrefix) {
		return nil, fmt.Errorf("The webhook's secret in %s must be %s and a key in base64. Remove the file to have one made.", o.SecretFile, secretPrefix)
	}
	note, err := s.note()
	if err == nil && note.Value.Version == 0 {
		if err = o.Store.CatchUp(); err == nil {
			note.Value.Version = 1
			_, note.Value.Position, err = o.Store.NewsAfter(0)
		}
		if err == nil {
			err = note.Save()
		}
	}
	if err != nil {
		return nil, err
	}
	s.position.Store(note.Value.Position)
	return s, nil
}

// note is named after the store too, since a position means nothing in another that the note is imported into.
func (s *Sender) note() (*record.Note[progress], error) {
	return record.ReadNote[progress](s.Store, fmt.Sprintf("webhook %q shared=%t", s.Name, s.Store.Shared()))
}

// Run sends until ctx ends.
func (s *Sender) Run(ctx context.Context) {
	for pause := s.Every; ; {
		sent, err := s.sendNext(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			s.failures.Add(1)
			s.Log.Printf("webhook: %v; trying again in %v", err, pause)
			_ = interrupt.Sleep(ctx, pause) // the next turn sees the end of ctx
			pause = min(2*pause, maxPause)
		case sent:
			pause = s.Every
		default:
			_ = interrupt.Sleep(ctx, s.Every) // as above
		}
	}
}

func (s *Sender) sendNext(ctx context.Context) (sent bool, err error) {
	item, position, err := s.Store.NextNews(s.position.Load())
	if err != nil || item == nil {
		return false, err
	}
	if err := s.post(ctx, item); err != nil {
		return false, err
	}
	s.position.Store(position)
	s.delivered.Add(1)
	note, err := s.note()
	if err != nil {
		return true, err
	}
	note.Value.Position = position
	return true, note.Save()
}

func (s *Sender) post(ctx context.Context, item *standing.News) error {
	body, _ := json.Marshal(item) // it has just been read as JSON
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL cannot be used")
	}
	now, mac := strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, s.key)
	fmt.Fprintf(mac, "%s.%s.%s", item.ID, now, body)
	for name, v := range map[string]string{
		"Content-Type": "application/json", "User-Agent": "muster/" + version.Muster(),
		"Webhook-Id": item.ID, "Webhook-Timestamp": now, "Webhook-Signature": "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)),
	} {
		request.Header.Set(name, v)
	}
	response, err := s.client.Do(request)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can serve again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d", response.StatusCode)
	}
	return nil
}

// Counts says how many items wait, and since the start how many were delivered and how many attempts failed.
func (s *Sender) Counts() (waiting int, delivered, failures int64, err error) {
	waiting, _, err = s.Store.NewsAfter(s.position.Load())
	return waiting, s.delivered.Load(), s.failures.Load(), err
}
