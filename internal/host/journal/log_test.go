package journal

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/module/inspect"
)

func sampleLog(t testing.TB) (text []byte, records []fields) {
	l, err := folder(t.TempDir()).log()
	if err != nil {
		t.Fatal(err)
	}
	records = []fields{{tagBegin, "1", "2", "0", "a\x00\xfftask"}, {tagFile, "1", "/a\nb", kindFile, file{kind: 1}.pack(), "0"}, {tagEnd, "1"}}
	err = l.append(func() error {
		l.add(records[0]...)
		l.add(tagContent, "7")
		_, err := l.Write([]byte("content"))
		l.add(records[1]...)
		l.add(records[2]...)
		return err
	})
	if err == nil {
		text, err = os.ReadFile(l.file.Name())
	}
	if err != nil {
		t.Fatal(err)
	}
	return text, records
}

func read(t *testing.T, text []byte) (records []fields, err error) {
	path := t.TempDir() + "/log"
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	err = readLog(f, func(r fields) { records = append(records, r) })
	return records, err
}

func TestALogThatIsCutShortHasItsWholeRecords(t *testing.T) {
	text, want := sampleLog(t)
	for size := range len(text) + 1 {
		have, err := read(t, text[:size])
		if err != nil || len(have) > 0 && !reflect.DeepEqual(have, want[:len(have)]) || (len(have) == len(want)) != (size == len(text)) {
			t.Fatalf("%d bytes give %q, %v", size, have, err)
		}
	}
}

func TestADamagedOrLaterLogIsRefused(t *testing.T) {
	text, _ := sampleLog(t)
	for want, change := range map[string][2]string{"is damaged": {"task", "tusk"}, "this release": {"journal 1", "journal 2"}} {
		if _, err := read(t, []byte(strings.Replace(string(text), change[0], change[1], 1))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	text, _ := sampleLog(f)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		dir := folder(t.TempDir())
		if err := os.WriteFile(dir.path(logPrefix+"a"), text, 0o600); err != nil {
			t.Fatal(err)
		}
		h, err := dir.load(inspect.NewLocal(t.Context(), inspect.Env{}), func(e *entry) bool { return len(e.tables) == 0 })
		if err != nil {
			return
		}
		defer h.close()
		for _, e := range h.entries {
			for _, s := range e.steps() {
				if i := unpackItem(s.item().pack()); i.ID != s.id() {
					t.Errorf("%q has become %q", s.id(), i.ID)
				}
			}
		}
	})
}
