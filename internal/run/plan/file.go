package plan

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/atomicfile"
	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/output/record"
)

// Schema names the format of a plan's file.
const Schema = "muster_plan_v1"

// MaxAge is how long a plan can be applied. Its key is removed after that.
const MaxAge = 30 * 24 * time.Hour

// maxFile bounds a plan's file. 10,000 hosts by 300 uncertain tasks come to a third of it.
const maxFile = 1 << 30

// File is a plan as it is saved. It holds no content and no secret: only digests, under a key that stays in the state
// folder of the account that made it. Applying takes the key away, which is why a plan applies once.
type File struct {
	Schema  string    `json:"schema"`
	ID      string    `json:"id"`
	Made    time.Time `json:"made"`
	Muster  string    `json:"muster"`
	Summary string    `json:"summary"`
	// Request is the run, as the record keeps one.
	Request record.Request `json:"request"`
	Basis   Basis          `json:"basis"`
	Steps   []Step         `json:"steps"`
	// Seal is the digest of all the above.
	Seal string `json:"seal"`
}

func (f File) seal(key []byte) string {
	f.Seal = ""
	text, _ := json.Marshal(f) // it holds only text and numbers
	return Sum(key, string(text))
}

// NewKey returns a key for a plan's digests.
func NewKey() []byte { return []byte(rand.Text()) }

// Sum returns a keyed digest.
func Sum(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Keys is the folder that has the keys of saved plans, and the plans of the service.
type Keys string

func (k Keys) path(id string) string { return filepath.Join(string(k), filepath.Base(id)+".key") }

// Save writes a plan to a private file, and keeps its key.
func (k Keys) Save(path string, f File, key []byte) error {
	f.Schema, f.ID, f.Made, f.Muster = Schema, strings.ToLower(rand.Text()[:16]), time.Now().UTC().Truncate(time.Second), version.Muster()
	f.Seal = f.seal(key)
	text, _ := json.Marshal(f) // as in seal
	if err := os.MkdirAll(string(k), 0o700); err != nil {
		return err
	}
	old, _ := filepath.Glob(filepath.Join(string(k), "*"))
	for _, name := range old {
		if info, err := os.Stat(name); err == nil && time.Since(info.ModTime()) > MaxAge {
			os.Remove(name)
		}
	}
	if err := atomicfile.Write(k.path(f.ID), key); err != nil {
		return err
	}
	return atomicfile.Replace(path, append(text, '\n'))
}

// IsFile reports whether a file is a plan, of any version, and not a playbook.
func IsFile(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, 64)
	n, _ := f.ReadAt(start, 0) // a pipe, which cannot be read twice, is no plan
	return bytes.Contains(start[:n], []byte(`"muster_plan_v`))
}

// Load reads a plan that can still be applied, and its key.
func (k Keys) Load(path string) (f File, key []byte, err error) {
	refuse := func(hint, format string, args ...any) (File, []byte, error) {
		return f, nil, diag.Errorf(diag.Config, diag.Pos{File: path}, format, args...).WithHint(hint)
	}
	const again = "Make a new plan."
	source, err := os.Open(path)
	if err != nil {
		return f, nil, err
	}
	defer source.Close()
	text, err := io.ReadAll(io.LimitReader(source, maxFile))
	if err == nil {
		err = json.Unmarshal(bom.Trim(text), &f)
	}
	switch {
	case f.Schema != "" && f.Schema != Schema:
		return refuse(again, "This plan is in the format %s, and this muster reads %s.", f.Schema, Schema)
	case err != nil:
		return refuse(again, "This plan is damaged: %w", err)
	case time.Since(f.Made) > MaxAge:
		return refuse(again, "This plan is more than %d days old.", MaxAge/(24*time.Hour))
	case f.Muster != version.Muster():
		return refuse(again, "This plan was made by muster %s, and this is %s.", f.Muster, version.Muster())
	}
	if key, err = os.ReadFile(k.path(f.ID)); errors.Is(err, fs.ErrNotExist) {
		return refuse(again, "This plan has been applied already, or was made by another account or on another machine: its key is not in %s.", k)
	} else if err == nil && !hmac.Equal([]byte(f.Seal), []byte(f.seal(key))) {
		return refuse(again, "This plan has been edited since it was made.")
	}
	return f, key, err
}

// Spend takes a plan's key away. Of several that try at once, one succeeds.
func (k Keys) Spend(id string) error {
	err := os.Remove(k.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return diag.Errorf(diag.Config, diag.Pos{}, "This plan has been applied already.").WithHint("Make a new plan.")
	}
	return err
}
