package config

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func read(directives string) (*Config, error) {
	return FromCorefile("Corefile", strings.NewReader(".:53 {\n"+directives+"\n}"))
}

func TestWrongLineSaysWhatIsAllowed(t *testing.T) {
	for line, want := range map[string]string{
		"tll 5":                `unknown option "tll"; want one of: kubeconfig, endpoint,`,
		"ttl":                  `ttl: want "ttl SECONDS"`,
		"ttl 3601":             "ttl 3601: want whole seconds from 0 to 3600",
		"negative_ttl 1s":      "want whole seconds",
		"rotate \"a\x1b[2J\"":  `rotate a\x1b[2J: want round_robin, strict, sticky or none`,
		"max_answers 0":        "want a number from 1 to 65535",
		"wait 5s":              "want a duration from 0 to 4s",
		"ptr some":             "want single or all",
		"pods on":              "want disabled, insecure or verified",
		"ignore all":           "want empty_service",
		"zonal yes":            `want "zonal"`,
		"tls a b":              `want "tls CERT KEY CACERT"`,
		"labels a in b":        "want a label selector",
		"namespaces a,b":       `"a,b" is not a namespace's name`,
		"apiserver_qps NaN":    "want a number, 0 or more",
		"apiserver_burst -1":   "want a whole number",
		"snapshot f 0s":        "want a MAX_AGE over 0",
		"multicluster a":       "run headless beside that",
		"fallthrough a..b":     `"a..b" is not a zone`,
		"startup_timeout soon": "want a duration such as 5s",
	} {
		_, err := read("headless cluster.local {\n" + line + "\n}")
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "Corefile:3 ") {
			t.Errorf("%s: got %v, want line 3 and %s", line, err, want)
		}
	}
}

func TestWrongStanza(t *testing.T) {
	for directives, want := range map[string]string{
		"headless":              "the server block's zone is not the cluster's",
		"headless in-addr.arpa": "only reverse zones",
		"headless a.b {\nnamespaces a\nnamespace_labels b=c\n}": "cannot both be set",
		"headless a.b {\nmanifests m\nkubeconfig k\n}":          "cannot both be set",
		"headless a.b\nheadless c.d":                            "only be used once",
	} {
		if _, err := read(directives); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", directives, err, want)
		}
	}
}

func TestBesideNarrowsTheSiblingsSettings(t *testing.T) {
	c, err := read(`headless {
			namespaces b c
			labels own=1
			ttl 2
		}
		kubernetes cluster.local clusterset.local in-addr.arpa {
			kubeconfig file context
			multicluster clusterset.local
			namespaces a b
			labels theirs=1
			endpoint_pod_names
			ttl 30
		}`)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(c.Zones, []string{"cluster.local.", "in-addr.arpa."}) || !slices.Equal(c.Shared, c.Zones) || !slices.Equal(c.Namespaces, []string{"b"}) ||
		c.Labels.String() != "own=1,theirs=1" || !c.PodNames || c.Policy.TTL != 2 || c.API.Kubeconfig != "file" || c.API.Context != "context" {
		t.Errorf("got %+v", c)
	}

	c, err = read("headless {\nnamespaces c\n}\nkubernetes cluster.local {\nnamespaces a\n}")
	if err != nil || c.Namespaces == nil || len(c.Namespaces) > 0 {
		t.Errorf("with no namespace in common, want none rather than all; got %#v, %v", c.Namespaces, err)
	}
	c, err = read("headless other.local\nkubernetes cluster.local {\nttl 30\n}")
	if err != nil || len(c.Shared) > 0 || c.Policy.TTL != 5 {
		t.Errorf("on another zone, want no inheritance; got %+v, %v", c, err)
	}
}

func TestOptionWithoutEffectIsNamed(t *testing.T) {
	for directives, want := range map[string]string{
		"headless a.b {\nkubeconfig k\nendpoint u\n}":  "endpoint has no effect",
		"headless a.b {\ntls a b c\n}":                 "tls has no effect",
		"headless {\npods insecure\n}\nkubernetes a.b": "pods concerns names that kubernetes answers",
	} {
		if c, err := read(directives); err != nil || len(c.Warnings) != 1 || !strings.HasPrefix(c.Warnings[0], want) {
			t.Errorf("%s: got %+v, %v", directives, c, err)
		}
	}
}

func TestCorefileAsSavedOnWindows(t *testing.T) {
	c, err := FromCorefile("Corefile", strings.NewReader("\ufeff# comment\r\ncluster.local {\r\n\theadless {\r\n\t\tttl 7 # seconds\r\n\t}\r\n}\r\n"))
	if err != nil || c.Policy.TTL != 7 || !slices.Equal(c.Zones, []string{"cluster.local."}) {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestEveryOptionIsInTheReference(t *testing.T) {
	page, err := os.ReadFile("../../docs/corefile.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range options {
		if !strings.Contains(string(page), "`"+o.name+" ") && !strings.Contains(string(page), "`"+o.name+"`") {
			t.Errorf("%s is missing", o.name)
		}
	}
}
