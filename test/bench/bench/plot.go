package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

type barGroup struct {
	name   string
	values []float64 // one for each series
}

// barChart draws groups of horizontal bars as SVG.
func barChart(title string, series []string, groups []barGroup) string {
	const width, left, top, bar, gap, longest = 760, 230, 70, 16, 14, 470
	colours := []string{"#0072b2", "#e69f00", "#d55e00", "#999999"}
	most := 0.0
	for _, g := range groups {
		most = max(most, slices.Max(g.values))
	}

	var svg strings.Builder
	label := func(x, y int, style, words string) {
		fmt.Fprintf(&svg, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, style, html.EscapeString(words))
	}
	box := func(x, y, w, h int, colour string) {
		fmt.Fprintf(&svg, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n", x, y, w, h, colour)
	}
	height := top + len(groups)*(len(series)*bar+gap)
	fmt.Fprintf(&svg, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" font-family=\"sans-serif\" font-size=\"12\">\n", width, height)
	box(0, 0, width, height, "white")
	label(left, 24, `font-size="14" font-weight="bold"`, title)
	for i, name := range series {
		box(left+i*125, 40, 12, 12, colours[i])
		label(left+i*125+17, 51, "", name)
	}
	y := top
	for _, g := range groups {
		label(left-10, y+len(series)*bar/2+4, `text-anchor="end"`, g.name)
		for i, value := range g.values {
			length := int(value / most * longest)
			box(left, y, length, bar-2, colours[i])
			label(left+length+5, y+bar-5, "", ratio(value))
			y += bar
		}
		y += gap
	}
	return svg.String() + "</svg>\n"
}
