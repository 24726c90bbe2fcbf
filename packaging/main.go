// Command packaging builds a release: an archive for each controller platform, a .deb for each that is Linux, and
// their checksums. The same tree, version and Go release give the same bytes.
//
//	go run ./packaging -version 1.2.3
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/version"
)

const allControllers = "linux-amd64,linux-arm64,darwin-amd64,darwin-arm64"

func main() {
	number := flag.String("version", version.Muster(), "the release's `number`")
	controllers := flag.String("controllers", allControllers, "the `platforms` on which muster itself is to run")
	out := flag.String("out", "dist", "the `folder` to write to")
	flag.Parse()
	if err := run(strings.TrimPrefix(*number, "v"), strings.Split(*controllers, ","), *out); err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

func run(number string, controllers []string, out string) error {
	if !regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?$`).MatchString(number) {
		return fmt.Errorf("%q is not a version such as 1.2.3 or 1.2.3-rc.1", number)
	}
	for _, platform := range controllers {
		if !slices.Contains(strings.Split(allControllers, ","), platform) {
			return fmt.Errorf("%q is not one of %s", platform, allControllers)
		}
	}
	products, err := release(number, controllers)
	if err != nil {
		return err
	}
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(products)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(products[name]), name)
	}
	products["SHA256SUMS"] = sums
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	for name, content := range products {
		if err := os.WriteFile(filepath.Join(out, name), content, 0o644); err != nil {
			return err
		}
	}
	_, err = os.Stdout.Write(sums)
	return err
}

// release returns the archives and packages, by name.
func release(number string, controllers []string) (map[string][]byte, error) {
	b, err := newBuilder(number)
	if err != nil {
		return nil, err
	}
	helpers := tree{}
	for _, platform := range []string{"linux-amd64", "linux-arm64", "linux-arm"} {
		programs, err := b.compile(platform, "muster-helper", "muster-helper-full")
		if err != nil {
			return nil, err
		}
		for name, program := range programs {
			helpers["lib/muster/"+name+"-"+platform] = program
		}
	}
	products := map[string][]byte{}
	for _, platform := range controllers {
		muster, err := b.compile(platform, "muster", "muster-cluster")
		if err != nil {
			return nil, err
		}
		legal, err := b.legal(platform)
		if err != nil {
			return nil, err
		}
		programs := merge(muster.under("bin"), helpers)
		name := "muster-" + number + "-" + platform
		if products[name+".tar.gz"], err = merge(programs, legal).under(name).archive(); err != nil {
			return nil, err
		}
		if arch, ok := strings.CutPrefix(platform, "linux-"); ok {
			if products["muster_"+number+"_"+arch+".deb"], err = deb(number, arch, programs, legal); err != nil {
				return nil, err
			}
		}
	}
	return products, nil
}
