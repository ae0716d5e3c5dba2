package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// lineError is a fault at a line of the file being read.
type lineError struct {
	line  int
	cause string
}

func (e lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.cause) }

// eachDocument parses data, which is YAML or JSON in UTF-8 or, with a byte order mark, UTF-16.
func eachDocument(data []byte, visit func(*yaml.Node) error) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return lineError{1, err.Error()}
	}
	// Files that were joined with cat have a mark each.
	data = bytes.ReplaceAll(data, []byte("\n\ufeff"), []byte("\n"))

	// JSON is not quite YAML: it has other escapes, and several values may follow each other.
	var jsonErr error
	if trimmed := bytes.TrimSpace(data); len(trimmed) > 0 && (trimmed[0] == '{' || trimmed[0] == '[') {
		if jsonErr = checkJSON(data); jsonErr == nil {
			return eachJSON(data, visit)
		}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && jsonErr != nil:
			return jsonErr
		case err != nil:
			return syntaxError(data, err)
		}
		asKubectl(&doc)
		if err := visit(doc.Content[0]); err != nil {
			return err
		}
	}
}

var yamlMessage = regexp.MustCompile(`(?s)^yaml: (?:unmarshal errors:\s*)?(?:line (\d+): )?([^\n]*)`)

// yamlError takes the line out of the parser's message, if it has one.
func yamlError(err error, line int) lineError {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return lineError{line, err.Error()}
	}
	if given, err := strconv.Atoi(parts[1]); err == nil {
		line = given
	}
	return lineError{line, parts[2]}
}

// syntaxError places a fault at the first line by which it has occurred. The parser itself gives
// no line for some faults, and for others the line where the enclosing value starts.
func syntaxError(data []byte, err error) error {
	fault := yamlError(err, 1)
	lines := slices.Collect(bytes.Lines(data))
	occurs := func(line int) bool {
		if line >= len(lines) {
			return true
		}
		decoder := yaml.NewDecoder(bytes.NewReader(bytes.Join(lines[:line], nil)))
		for {
			if again := decoder.Decode(&yaml.Node{}); again != nil {
				return again.Error() == err.Error()
			}
		}
	}
	// It is seldom far, and each try parses the file again.
	span := 1
	for ; !occurs(fault.line + span - 1); span *= 2 {
		fault.line += span
	}
	fault.line += sort.Search(span-1, func(i int) bool { return occurs(fault.line + i) })

	// These two cannot be seen in an editor.
	if fault.line <= len(lines) {
		if bytes.HasPrefix(bytes.TrimLeft(lines[fault.line-1], " "), []byte("\t")) {
			fault.cause += "; indent with spaces, not tabs"
		}
		if bytes.ContainsRune(bytes.Join(lines[max(0, fault.line-2):fault.line], nil), '\u00a0') {
			fault.cause += "; this line or the one before has a no-break space"
		}
	}
	return fault
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// asKubectl retags scalars to read as kubectl reads them: yes and no are booleans, dates and keys are text.
func asKubectl(n *yaml.Node) {
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		switch {
		case child.Kind != yaml.ScalarNode:
			asKubectl(child)
		case (isKey && child.Tag != "!!merge") || child.Tag == "!!timestamp":
			child.Tag = "!!str"
		case child.Style == 0 && child.Tag == "!!str":
			switch child.Value {
			case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
				child.Tag, child.Value = "!!bool", "true"
			case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
				child.Tag, child.Value = "!!bool", "false"
			}
		}
	}
}

func checkJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return lineError{lineAt(data, int(syntax.Offset)-1), syntax.Error()}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return lineError{lineAt(data, len(bytes.TrimRight(data, " \t\r\n"))), "the JSON ends too soon"}
		}
	}
}

// jsonParser reads valid JSON into YAML nodes, which know their lines.
type jsonParser struct {
	*json.Decoder
	data         []byte
	offset, line int
}

func eachJSON(data []byte, visit func(*yaml.Node) error) error {
	p := jsonParser{Decoder: json.NewDecoder(bytes.NewReader(data)), data: data, line: 1}
	p.UseNumber()
	for p.More() {
		doc, err := p.node()
		if err == nil {
			err = visit(doc)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *jsonParser) node() (*yaml.Node, error) {
	token, err := p.Token()
	if err != nil {
		return nil, lineError{p.line, err.Error()}
	}
	end := int(p.InputOffset())
	p.line, p.offset = p.line+bytes.Count(p.data[p.offset:end], []byte("\n")), end

	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case nil:
		n.Tag, n.Value = "!!null", "null"
	case string:
		n.Tag, n.Value = "!!str", token
	case json.Delim:
		n.Kind = yaml.SequenceNode
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for p.More() {
			child, err := p.node()
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = p.Token()
	default:
		n.Value = fmt.Sprint(token)
	}
	return n, err
}
