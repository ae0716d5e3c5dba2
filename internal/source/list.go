package source

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The API server's protobuf form is a magic number and a runtime.Unknown, whose raw field is the list.
const (
	protobufMagic = "k8s\x00"
	fieldRaw      = 2
	fieldMetadata = 1
	fieldItems    = 2

	// maxItem is far over the 1.5 MiB that etcd stores by default.
	maxItem = 32 << 20
)

// decodeList hands each item of a list response to visit as it arrives. client-go holds the
// whole body and every decoded object at once, which is what gets CoreDNS OOM-killed in a relist.
func decodeList[R any, P apiObject[R]](body io.Reader, meta *metav1.ListMeta, visit func(P)) error {
	in := bufio.NewReaderSize(body, 32<<10)
	if magic, _ := in.Peek(len(protobufMagic)); string(magic) != protobufMagic {
		return decodeJSONList(in, meta, visit)
	}
	if _, err := in.Discard(len(protobufMagic)); err != nil {
		return err
	}
	for {
		field, size, err := readField(in)
		if err != nil {
			return cutShort(err)
		}
		if field == fieldRaw {
			return decodeItems(&io.LimitedReader{R: in, N: size}, meta, visit)
		}
		if _, err := io.CopyN(io.Discard, in, size); err != nil {
			return cutShort(err)
		}
	}
}

func decodeItems[R any, P apiObject[R]](list *io.LimitedReader, meta *metav1.ListMeta, visit func(P)) error {
	in := bufio.NewReader(list)
	var data []byte
	for {
		field, size, err := readField(in)
		// Any other end would make the objects that are missing look deleted.
		if errors.Is(err, io.EOF) && list.N == 0 {
			return nil
		}
		if err != nil {
			return cutShort(err)
		}
		if size > maxItem {
			return fmt.Errorf("a listed object is over %d MiB", maxItem>>20)
		}
		data = slices.Grow(data[:0], int(size))[:size]
		if _, err := io.ReadFull(in, data); err != nil {
			return cutShort(err)
		}
		switch field {
		case fieldMetadata:
			err = meta.Unmarshal(data)
		case fieldItems:
			obj := P(new(R))
			if err = obj.Unmarshal(data); err == nil {
				visit(obj)
			}
		}
		if err != nil {
			return err
		}
	}
}

// readField reads the head of a length-delimited field, the only kind in the envelope and the list.
func readField(in io.ByteReader) (field protowire.Number, size int64, err error) {
	tag, err := binary.ReadUvarint(in)
	if err != nil {
		return 0, 0, err
	}
	field, kind := protowire.DecodeTag(tag)
	length, err := binary.ReadUvarint(in)
	if err != nil {
		return 0, 0, cutShort(err)
	}
	if kind != protowire.BytesType || int64(length) < 0 {
		return 0, 0, errors.New("the list is not valid protobuf")
	}
	return field, int64(length), nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// decodeJSONList is for proxies that do not pass protobuf on.
func decodeJSONList[R any, P apiObject[R]](in io.Reader, meta *metav1.ListMeta, visit func(P)) error {
	list := struct {
		Metadata *metav1.ListMeta `json:"metadata"`
		Items    []R              `json:"items"`
	}{Metadata: meta}
	if err := json.NewDecoder(in).Decode(&list); err != nil {
		return fmt.Errorf("the reply is not a Kubernetes list: %w", cutShort(err))
	}
	if meta.ResourceVersion == "" {
		return errors.New("the reply is not a Kubernetes list: it has no resourceVersion")
	}
	for i := range list.Items {
		visit(&list.Items[i])
	}
	return nil
}
