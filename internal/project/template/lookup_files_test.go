package template_test

import (
	"path/filepath"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/testbed"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const table = "web,\"one\r\ntwo\"\r\n"
	dir := testbed.Tree(t, map[string]string{
		"crlf.csv": table, "bom.csv": "\ufeff" + table, "utf16.csv": jinja.Encode(table, "utf-16", "strict"),
		"bare16.csv": jinja.Encode(table, "utf-16-le", "strict"), "latin.csv": "caf\xe9,1\n",
		"utf16.ini": jinja.Encode("[global]\r\nweb = 1\r\n", "utf-16", "strict"),
	})
	cell := func(file string) string {
		return "{{ lookup('csvfile', 'web', delimiter=',', default='none', file='" + filepath.Join(dir, file) + "') }}"
	}
	expect(t, with(), map[string]string{
		cell("crlf.csv"): `'one\ntwo'`, cell("bom.csv"): `'one\ntwo'`, cell("utf16.csv"): `'one\ntwo'`,
		cell("bare16.csv"): "error: is not text in utf-8", cell("latin.csv"): "error: is not text in utf-8",
		"{{ lookup('ini', 'web', file='" + filepath.Join(dir, "utf16.ini") + "') }}": "'1'",
	})
}
