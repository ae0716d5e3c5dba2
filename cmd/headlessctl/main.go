// Command headlessctl explains empty names and uneven answers. Named kubectl-headless, it is a kubectl plugin.
package main

import (
	"context"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/headless-dns/headless/internal/cli"
)

func main() {
	klog.SetLogger(logr.Discard()) // each failure is reported once, in one line
	os.Exit(cli.Run(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr))
}
