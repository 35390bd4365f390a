package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"

	"dispatchroom/internal/testbin"
)

// scratch holds what several tests share.
var scratch string

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "dispatch-release-test-"))
	code := m.Run()
	if err := os.RemoveAll(scratch); err != nil {
		panic(err)
	}
	os.Exit(code)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var thisPlatform struct {
	sync.Once
	*release
	err error
}

// released runs the release for this platform alone, with flags that reuse the tests' build cache.
func released(t *testing.T) *release {
	t.Helper()
	if testing.Short() {
		t.Skip("builds a release")
	}
	p := &thisPlatform
	p.Do(func() {
		var log bytes.Buffer
		p.release = must(parse([]string{"-out", filepath.Join(scratch, "dist"), "-vet=false", "-trimpath=false",
			"-targets", runtime.GOOS + "/" + runtime.GOARCH}))
		p.source, p.log = testbin.Root(t), &log
		testbin.Path(t) // ties the cached test result to the binary's source
		if err := p.run(); err != nil {
			p.err = fmt.Errorf("%w\n%s", err, &log)
		}
	})
	check(t, p.err)
	return p.release
}

// packedAround packs a release for every target around the given binary, compiling nothing.
func packedAround(t *testing.T, binary []byte, flags ...string) *release {
	r := must(parse(append(flags, "-out", t.TempDir())))
	r.source, r.log = testbin.Root(t), io.Discard
	check(t, r.assemble(func(target) ([]byte, error) { return binary, nil }))
	return r
}

func (r *release) read(name string) []byte { return must(os.ReadFile(filepath.Join(r.out, name))) }

func untar(data []byte) map[string][]byte {
	files := map[string][]byte{}
	archive := tar.NewReader(must(gzip.NewReader(bytes.NewReader(data))))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		files[header.Name] = must(io.ReadAll(archive))
	}
	return files
}

func TestSixTargetsArePackedAndSummed(t *testing.T) {
	r := packedAround(t, []byte("binary"))
	v := r.root.Version
	sums := string(r.read("SHA256SUMS"))
	want := []string{"server.json", "dispatch-room-" + v + ".tgz"}
	for _, name := range []string{"linux-amd64.tar.gz", "linux-arm64.tar.gz", "darwin-amd64.tar.gz", "darwin-arm64.tar.gz", "windows-amd64.zip", "windows-arm64.zip"} {
		want = append(want, "dispatch-"+v+"-"+name)
	}
	for _, name := range []string{"linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64", "win32-arm64"} {
		want = append(want, "dispatch-room-"+name+"-"+v+".tgz")
	}
	for _, name := range want {
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(r.read(name)), name); !strings.Contains(sums, line) {
			t.Errorf("SHA256SUMS lacks %s", line)
		}
	}
	if n := strings.Count(sums, "\n"); n != len(want) {
		t.Errorf("%d sums for %d files", n, len(want))
	}
	zipped := r.read("dispatch-" + v + "-windows-arm64.zip")
	exe := must(must(zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))).Open("dispatch.exe"))
	for _, got := range [][]byte{
		must(io.ReadAll(exe)),
		untar(r.read("dispatch-" + v + "-darwin-arm64.tar.gz"))["dispatch"],
		untar(r.read("dispatch-room-win32-x64-" + v + ".tgz"))["package/bin/dispatch.exe"],
	} {
		if string(got) != "binary" {
			t.Errorf("an archive holds %q for the binary", got)
		}
	}
	if again := string(packedAround(t, []byte("binary")).read("SHA256SUMS")); again != sums {
		t.Error("the same input gave other checksums")
	}
}

func TestUnscopedReleaseNamesNoPublicPackage(t *testing.T) {
	r := packedAround(t, nil)
	manifests := [][]byte{must(os.ReadFile(filepath.Join(r.source, "package.json")))}
	for _, path := range must(filepath.Glob(filepath.Join(r.out, "*.tgz"))) {
		manifests = append(manifests, untar(r.read(filepath.Base(path)))["package/package.json"])
	}
	for _, m := range manifests {
		if !bytes.Contains(m, []byte(`"private": true`)) || bytes.Contains(m, []byte("ependencies")) || bytes.Contains(m, []byte("scripts")) {
			t.Errorf("want a private package with no dependencies and no install script:\n%s", m)
		}
	}
	kept := must(os.ReadFile(filepath.Join(r.source, "server.json")))
	if got := r.read("server.json"); !bytes.Equal(got, kept) || bytes.Contains(got, []byte("packages")) {
		t.Errorf("server.json must list no package, and have package.json's version:\n%s", kept)
	}
}

func TestScopedReleaseIsListed(t *testing.T) {
	r := packedAround(t, nil, "-scope", "@example", "-namespace", "com.example")
	var l listing
	var m manifest
	check(t, json.Unmarshal(r.read("server.json"), &l))
	check(t, json.Unmarshal(untar(r.read("example-dispatch-room-" + l.Version + ".tgz"))["package/package.json"], &m))
	want := []listedPackage{{"npm", "@example/dispatch-room", m.Version, typed{Type: "stdio"}, []typed{{"positional", "mcp"}}}}
	if l.Name != "com.example/dispatch-room" || len(l.Description) > 100 || !reflect.DeepEqual(l.Packages, want) {
		t.Errorf("server.json is %+v", l)
	}
	if m.Private || m.MCPName != l.Name || len(m.Optional) != 6 || m.Optional["@example/dispatch-room-win32-arm64"] != m.Version {
		t.Errorf("package.json is %+v", m)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for _, args := range []string{"-targets plan9/amd64", "-scope @example", "-scope example -namespace com.example", "dist"} {
		if _, err := parse(strings.Fields(args)); err == nil {
			t.Errorf("%s was accepted", args)
		}
	}
}
