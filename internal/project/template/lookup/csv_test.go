package lookup

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func readCSV(text, delimiter string) string {
	var rows [][]string
	for row := range csvRows(text, delimiter) {
		rows = append(rows, slices.Clone(row))
	}
	return fmt.Sprintf("%q", rows)
}

func TestUntidyCSVReadsAsInPython(t *testing.T) {
	for text, want := range map[string]string{
		"\r\na,\r\n\r\n,b\rc":   `[["a" ""] ["" "b"] ["c"]]`,
		`"a"b"c,d"e"`:           `[["ab\"c" "d\"e\""]]`,
		"a,\"open,\nto the end": `[["a" "open,\nto the end"]]`,
		`"","""",`:              `[["" "\"" ""]]`,
	} {
		if got := readCSV(text, ","); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestWrittenCSVReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOf(rapid.SliceOfN(rapid.StringMatching(`[a é§,"\n]*`), 2, 4)).Draw(t, "rows")
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rapid.SampledFrom([]rune(",\t§")).Draw(t, "delimiter")
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		if got, want := readCSV(text.String(), string(w.Comma)), fmt.Sprintf("%q", rows); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
