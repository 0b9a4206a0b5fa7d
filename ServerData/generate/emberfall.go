package main

import (
	"image"

	"github.com/tempcache/tempcache/layout"
)

// The ids in npcs.csv.
const (
	grocer = 1 + iota
	smith
	innkeeper
	crier
	netMender
	boar
	wolf
	moth
	crab
	bat
	miner
	warden
)

func emberfall() []*sketch {
	town, inn, wood, coast, mine, pass := drawTown(), drawInn(), drawWood(), drawCoast(), drawMine(), drawPass()
	connect(town, 33, 15, layout.North, inn, 12, 16, 2)
	connect(town, 48, 23, layout.East, wood, 1, 49, 3)
	connect(town, 23, 48, layout.South, coast, 19, 1, 3)
	connect(wood, 59, 100, layout.South, coast, 67, 1, 3)
	connect(wood, 100, 29, layout.East, mine, 1, 49, 3)
	connect(wood, 39, 1, layout.North, pass, 19, 72, 3)
	connect(mine, 11, 1, layout.North, pass, 33, 72, 3)
	return []*sketch{town, inn, wood, coast, mine, pass}
}

func drawTown() *sketch {
	s := newSketch(1, "Emberfall", 48, 48, open)
	s.scatter(image.Rect(31, 38, 46, 46), 7, 2, bushes)
	s.scatter(image.Rect(14, 3, 28, 7), 5, 2, bushes)
	s.trail(1, water, 4, 1, 8, 12, 3, 26, 9, 38, 6, 48)
	s.box(2, 23, 9, 25, open) // the bridge
	s.frame(1, 1, 48, 48, rock)

	s.house(12, 10, 21, 17, 17)
	s.box(13, 13, 18, 13, water)
	s.spawn(grocer, 16, 12)
	s.house(12, 31, 20, 39, 31)
	s.box(15, 35, 19, 35, water)
	s.spawn(smith, 17, 37)
	s.box(28, 7, 40, 15, rock) // the inn
	s.house(28, 30, 34, 35, 30)
	s.house(37, 28, 44, 34, 28)

	s.disc(24, 23, 2, water) // the fountain
	s.set(24, 23, rock)
	s.set(28, 20, layout.Mailbox)
	s.spawn(crier, 20, 26)
	return s
}

func drawInn() *sketch {
	s := newSketch(2, "The Gilded Eel", 24, 16, open)
	s.frame(1, 1, 24, 16, rock)
	s.box(2, 5, 9, 5, water) // the bar
	s.box(9, 4, 9, 5, water)
	s.spawn(innkeeper, 5, 3)
	for _, table := range []image.Point{{4, 9}, {4, 13}, {9, 9}, {15, 10}, {20, 10}, {18, 13}} {
		s.box(table.X, table.Y, table.X+1, table.Y+1, water)
	}
	s.house(14, 1, 19, 6, 6)
	s.house(19, 1, 24, 6, 6)
	s.set(10, 15, layout.Mailbox)
	return s
}

func drawWood() *sketch {
	s := newSketch(3, "Whisperwood", 100, 100, open)
	s.Weather = 1
	whole := image.Rect(1, 1, 101, 101)
	s.scatter(whole, 110, 4, bushes)
	s.scatter(whole, 170, 4, rock)
	for _, glade := range [][3]int{{22, 24, 10}, {42, 52, 10}, {20, 78, 9}, {80, 18, 9}, {72, 66, 17}} {
		s.blot(glade[0], glade[1], glade[2], open)
	}
	s.blot(74, 64, 11, water)
	s.disc(75, 63, 2, rock)
	s.trail(1, water, 76, 56, 66, 40, 62, 22, 66, 1)
	s.trail(1, water, 78, 72, 88, 84, 86, 100)

	s.trail(2, open, 1, 50, 18, 46, 42, 56, 56, 34, 80, 36, 100, 30)
	s.trail(2, open, 42, 52, 46, 72, 60, 84, 60, 100)
	s.trail(2, open, 42, 52, 32, 34, 44, 16, 40, 1)
	s.trail(1, open, 14, 48, 12, 34, 22, 24, 36, 26)
	s.trail(1, open, 46, 70, 32, 82, 20, 78, 10, 62, 16, 48)
	s.trail(1, open, 84, 34, 86, 24, 80, 18)
	s.frame(1, 1, 100, 100, rock)
	s.spawn(boar, 20, 22, 25, 26, 40, 50, 45, 54)
	s.spawn(wolf, 18, 77, 22, 76, 21, 81)
	s.spawn(moth, 78, 16, 82, 19, 61, 68)
	return s
}

func drawCoast() *sketch {
	s := newSketch(4, "Saltmarsh Strand", 80, 40, open)
	s.Weather = 2
	s.scatter(image.Rect(1, 2, 81, 9), 26, 3, bushes)
	s.box(1, 33, 80, 40, water)
	s.box(70, 28, 80, 33, water)
	s.trail(6, water, 1, 26, 14, 34, 30, 26, 46, 36, 62, 34, 80, 22)
	s.scatter(image.Rect(4, 30, 78, 39), 9, 2, rock)
	s.trail(1, water, 48, 1, 44, 10, 51, 19, 47, 30)
	s.trail(1, open, 20, 1, 22, 12, 46, 15, 66, 12, 68, 1)
	s.box(29, 20, 30, 32, open) // the pier
	s.box(27, 32, 32, 34, open)
	s.house(7, 10, 13, 15, 15)
	s.box(1, 1, 80, 1, rock)
	s.box(1, 1, 1, 20, rock)
	s.box(80, 1, 80, 16, rock)
	s.set(15, 15, layout.Mailbox)
	s.spawn(netMender, 11, 18)
	s.spawn(crab, 39, 21, 55, 25, 60, 22, 68, 18)
	return s
}

func drawMine() *sketch {
	s := newSketch(5, "Old Copper Mine", 60, 60, rock)
	for _, cavern := range [][3]int{{14, 49, 6}, {34, 46, 8}, {50, 32, 6}, {28, 24, 9}, {48, 11, 6}, {11, 13, 5}, {9, 32, 4}} {
		s.blot(cavern[0], cavern[1], cavern[2], open)
	}
	s.trail(1, open, 1, 50, 14, 50, 24, 54, 34, 46, 50, 46, 50, 32, 54, 20, 48, 11)
	s.trail(1, open, 34, 46, 24, 36, 28, 24, 20, 12, 12, 14, 12, 1)
	s.trail(1, open, 48, 11, 36, 8, 32, 22)
	s.trail(1, open, 14, 48, 6, 40, 9, 32)
	s.blot(29, 25, 3, water)
	s.disc(36, 47, 1, rock)
	s.spawn(bat, 14, 47, 31, 44, 51, 31, 9, 31, 11, 13)
	s.spawn(miner, 48, 10, 24, 21)
	return s
}

func drawPass() *sketch {
	s := newSketch(6, "Rimeward Pass", 40, 72, rock)
	s.Weather = 3
	s.trail(3, open, 20, 72, 20, 62, 3, 58, 6, 48, 38, 48, 36, 35, 3, 36, 5, 23, 20, 21, 20, 12)
	s.trail(1, open, 34, 72, 34, 64, 21, 65)
	s.disc(20, 11, 8, open)
	for _, stone := range []image.Point{{15, 7}, {25, 7}, {14, 13}, {26, 13}, {20, 5}} {
		s.set(stone.X, stone.Y, rock)
	}
	// Shortcuts for the way down.
	for _, drop := range [][3]int{{24, 50, 62}, {13, 36, 47}, {20, 22, 33}} {
		s.box(drop[0]-1, drop[1], drop[0]+1, drop[2], open)
		middle := (drop[1] + drop[2]) / 2
		s.box(drop[0]-1, middle, drop[0]+1, middle, ledge)
	}
	s.frame(1, 1, 40, 72, rock)
	s.spawn(wolf, 10, 50, 31, 36, 6, 30)
	s.spawn(warden, 20, 10)
	return s
}
