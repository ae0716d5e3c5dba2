package source

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/headless-dns/headless/internal/cluster"
)

// A snapshot is JSON lines: a header, one object a line, and the SHA-256 of all before it.
const (
	snapshotFormat  = "headless-snapshot"
	snapshotVersion = 1
	trailerSize     = int64(len(`{"sha256":""}`+"\n") + 2*sha256.Size)
	maxHeaderSize   = 1 << 20
	tempInfix       = ".tmp-"
)

type snapshotHeader struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Heard   time.Time `json:"heard"` // when the content was last known to be current
	Cluster string    `json:"cluster"`
	Filter  string    `json:"filter"`
}

type snapshotLine struct {
	Namespace *cluster.Namespace `json:"namespace,omitempty"`
	Service   *cluster.Service   `json:"service,omitempty"`
	Slice     *cluster.Slice     `json:"slice,omitempty"`
}

func trailer(sum hash.Hash) string { return fmt.Sprintf("{\"sha256\":\"%x\"}\n", sum.Sum(nil)) }

// writeSnapshot replaces path in one step with a file that only its owner can read.
func writeSnapshot(path string, header snapshotHeader, objs cluster.Objects) (err error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+tempInfix+"*")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
			_ = os.Remove(file.Name())
		}
	}()
	if err := encodeSnapshot(file, header, objs); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func encodeSnapshot(file io.Writer, header snapshotHeader, objs cluster.Objects) error {
	out, sum := bufio.NewWriterSize(file, 64<<10), sha256.New()
	encoder := json.NewEncoder(io.MultiWriter(out, sum))
	header.Format, header.Version = snapshotFormat, snapshotVersion
	err := encoder.Encode(header)
	write := func(line snapshotLine) {
		if err == nil {
			err = encoder.Encode(line)
		}
	}
	for _, ns := range objs.Namespaces {
		write(snapshotLine{Namespace: ns})
	}
	for _, svc := range objs.Services {
		write(snapshotLine{Service: svc})
	}
	for _, sl := range objs.Slices {
		write(snapshotLine{Slice: sl})
	}
	if err != nil {
		return err
	}
	if _, err := out.WriteString(trailer(sum)); err != nil {
		return err
	}
	return out.Flush()
}

// snapshotFile is an open snapshot whose checksum is right.
type snapshotFile struct {
	snapshotHeader
	body *json.Decoder
}

func verifySnapshot(file io.ReaderAt, size int64) (*snapshotFile, error) {
	s := &snapshotFile{}
	header := json.NewDecoder(io.NewSectionReader(file, 0, min(size, maxHeaderSize)))
	if err := header.Decode(&s.snapshotHeader); err != nil || s.Format != snapshotFormat {
		return nil, errors.New("it is torn, or not a snapshot")
	}
	if s.Version != snapshotVersion {
		return nil, fmt.Errorf("its format is version %d, and this release reads version %d", s.Version, snapshotVersion)
	}

	torn := errors.New("it is torn: the checksum does not match")
	end := size - trailerSize
	if end < header.InputOffset() {
		return nil, torn
	}
	sum, written := sha256.New(), make([]byte, trailerSize)
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, end)); err != nil {
		return nil, err
	}
	if _, err := file.ReadAt(written, end); err != nil || string(written) != trailer(sum) {
		return nil, torn
	}
	s.body = json.NewDecoder(io.NewSectionReader(file, header.InputOffset(), end-header.InputOffset()))
	return s, nil
}

func (s *snapshotFile) objects() (objs cluster.Objects, err error) {
	for {
		var line snapshotLine
		switch err := s.body.Decode(&line); {
		case errors.Is(err, io.EOF):
			return objs, nil
		case err != nil:
			return cluster.Objects{}, fmt.Errorf("it cannot be decoded: %w", err)
		case line.Namespace != nil:
			objs.Namespaces = append(objs.Namespaces, line.Namespace)
		case line.Service != nil:
			objs.Services = append(objs.Services, line.Service)
		case line.Slice != nil:
			objs.Slices = append(objs.Slices, line.Slice)
		}
	}
}
