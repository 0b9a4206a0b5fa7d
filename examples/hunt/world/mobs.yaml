boar:
  name: a thicket boar
  attack: {verb: gores, damage: 4}
squirrel:
  name: a furious squirrel
  attack: {verb: nips, damage: 1}
bat:
  name: a quarry bat
  attack: {verb: scratches, damage: 2}
