// Package manifest reads Kubernetes objects from YAML and JSON files, and says where each one stands.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/headless-dns/headless/internal/text"
)

// Limits on what is read. Parsing takes some 30 times a document's size in memory.
const (
	MaxFileSize  = 16 << 20
	MaxTotalSize = 64 << 20
	MaxFiles     = 10_000
)

// File is a manifest as it was when listed.
type File struct {
	Path string
	Info fs.FileInfo
}

// Same reports whether o is the same file with no sign of an edit.
func (f File) Same(o File) bool {
	return f.Path == o.Path && os.SameFile(f.Info, o.Info) && f.Info.Size() == o.Info.Size() &&
		f.Info.ModTime().Equal(o.Info.ModTime()) && f.Info.Mode() == o.Info.Mode()
}

// List returns the named files, and the .yaml, .yml and .json files below the named folders.
// It follows links, and passes over hidden entries such as a ConfigMap volume's "..data".
func List(paths []string) ([]File, error) {
	var l lister
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil {
			err = l.add(filepath.Clean(path), info, nil)
		}
		if err != nil {
			return nil, errors.New(text.Line(err.Error()))
		}
	}
	return l.files, nil
}

type lister struct {
	files []File
	seen  map[string]bool
	size  int64
}

func (l *lister) add(path string, info fs.FileInfo, parents []fs.FileInfo) error {
	switch {
	case info.IsDir():
		return l.addFolder(path, info, parents)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s: not a file or folder", path)
	case l.seen[path]:
		return nil
	}
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	l.seen[path] = true
	l.files = append(l.files, File{path, info})
	if info.Size() <= MaxFileSize { // a larger one is refused by itself
		l.size += info.Size()
	}
	if l.size > MaxTotalSize || len(l.files) > MaxFiles {
		return fmt.Errorf("%s: the manifests are over the limit of %d MiB or %d files", path, MaxTotalSize>>20, MaxFiles)
	}
	return nil
}

func (l *lister) addFolder(path string, info fs.FileInfo, parents []fs.FileInfo) error {
	if slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }) {
		return nil // a link to a folder above
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		child := filepath.Join(path, entry.Name())
		childInfo, err := os.Stat(child)
		wanted := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(child)))
		switch {
		case errors.Is(err, fs.ErrNotExist): // a dangling link, as during a ConfigMap swap
		case err != nil && wanted:
			return err
		case err == nil && (wanted || childInfo.IsDir()):
			if err := l.add(child, childInfo, append(parents, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Read returns the objects of f that r knows.
func (r Reader) Read(f File) ([]Object, error) {
	if f.Info.Size() > MaxFileSize {
		return nil, tooLarge(f.Path)
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, errors.New(text.Line(err.Error()))
	}
	defer func() { _ = file.Close() }()
	return r.Decode(f.Path, file)
}

func tooLarge(path string) error {
	return fmt.Errorf("%s: over the limit of %d MiB for a file; split it", text.Line(path), MaxFileSize>>20)
}

func readAll(path string, in io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, MaxFileSize+1))
	switch {
	case err != nil:
		return nil, errors.New(text.Line(path + ": " + err.Error()))
	case len(data) > MaxFileSize:
		return nil, tooLarge(path)
	}
	return data, nil
}
