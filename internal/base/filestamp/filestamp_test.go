package filestamp

import (
	"os"
	"testing"
	"time"
)

func TestAReplacementChangesOnlyTheExactStamp(t *testing.T) {
	dir, then := t.TempDir(), time.Unix(7, 0)
	if Of(dir+"/a") != (Stamp{}) || Text(dir+"/a") != "" || Text(dir) != "" {
		t.Error("a missing file has a stamp, or a folder has a text")
	}
	for _, path := range []string{dir + "/a", dir + "/b"} {
		if os.WriteFile(path, []byte("same"), 0o600) != nil || os.Chtimes(path, then, then) != nil {
			t.Fatal("cannot write", path)
		}
	}
	before := Of(dir + "/a")
	if err := os.Rename(dir+"/b", dir+"/a"); err != nil {
		t.Fatal(err)
	}
	if after, text := Of(dir+"/a"), Text(dir+"/a"); after == before || after.Modified != then.UnixNano() || text != "4@7000000000" {
		t.Errorf("%v became %v, with the text %s", before, after, text)
	}
}
