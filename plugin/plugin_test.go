package plugin

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/coredns/coredns/core/dnsserver"
)

func TestInstallGivesTheOrderOfPluginCfg(t *testing.T) {
	file, err := os.ReadFile("plugin.cfg")
	if err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`(?m)^\w+`).FindAllString(string(file), -1)
	for range 2 {
		if err := Install(); err != nil || !slices.Equal(dnsserver.Directives, want) {
			t.Fatalf("got %v, %v\nwant %v", dnsserver.Directives, err, want)
		}
	}
}
