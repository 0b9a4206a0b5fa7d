package main

import (
	"encoding/binary"

	"github.com/tempcache/tempcache"
)

type object = tempcache.Object

var le = binary.LittleEndian

// The peers that store bytes get the quickest encoding that a game could write
// by hand: fixed offsets, the name last, and no checksum.

func encodeObject(o object) []byte {
	b := le.AppendUint32(nil, uint32(o.ID))
	for _, v := range []int32{
		o.Price, o.GrhIndex, o.UseGrh, o.ReplenishHP, o.ReplenishMP, o.ReplenishSP, o.ReplenishHPPercent, o.ReplenishMPPercent, o.ReplenishSPPercent,
		o.StatStr, o.StatAgi, o.StatMag, o.StatDef, o.StatSpeed, o.StatHitMin, o.StatHitMax, o.StatHP, o.StatMP, o.StatSP,
		int32(o.ReqStr), int32(o.ReqAgi), int32(o.ReqMag), int32(o.ReqLvl),
	} {
		b = le.AppendUint32(b, uint32(v))
	}
	for _, v := range []int16{o.Stacking, o.SpriteBody, o.SpriteWeapon, o.SpriteHair, o.SpriteHead, o.SpriteWings} {
		b = le.AppendUint16(b, uint16(v))
	}
	return append(append(b, o.ObjType, o.WeaponType, o.WeaponRange, o.ClassReq, o.UseSfx, o.ProjectileRotateSpeed), o.Name...)
}

func decodeObject(data []byte, o *object) {
	b := (*[114]byte)(data)
	i32 := func(i int) int32 { return int32(le.Uint32(b[4*i:])) }
	i16 := func(i int) int16 { return int16(le.Uint16(b[96+2*i:])) }
	o.ID, o.Price, o.GrhIndex, o.UseGrh = int(i32(0)), i32(1), i32(2), i32(3)
	o.ReplenishHP, o.ReplenishMP, o.ReplenishSP = i32(4), i32(5), i32(6)
	o.ReplenishHPPercent, o.ReplenishMPPercent, o.ReplenishSPPercent = i32(7), i32(8), i32(9)
	o.StatStr, o.StatAgi, o.StatMag, o.StatDef, o.StatSpeed = i32(10), i32(11), i32(12), i32(13), i32(14)
	o.StatHitMin, o.StatHitMax, o.StatHP, o.StatMP, o.StatSP = i32(15), i32(16), i32(17), i32(18), i32(19)
	o.ReqStr, o.ReqAgi, o.ReqMag, o.ReqLvl = uint32(i32(20)), uint32(i32(21)), uint32(i32(22)), uint32(i32(23))
	o.Stacking, o.SpriteBody, o.SpriteWeapon, o.SpriteHair, o.SpriteHead, o.SpriteWings = i16(0), i16(1), i16(2), i16(3), i16(4), i16(5)
	o.ObjType, o.WeaponType, o.WeaponRange, o.ClassReq, o.UseSfx, o.ProjectileRotateSpeed = b[108], b[109], b[110], b[111], b[112], b[113]
	o.Name = string(data[len(b):])
}

// columnsOf returns where Scan puts each column of the objects table.
func columnsOf(o *object) []any {
	return []any{
		&o.ID, &o.Name, &o.Price, &o.ObjType, &o.WeaponType, &o.WeaponRange, &o.ClassReq, &o.GrhIndex, &o.UseGrh, &o.UseSfx,
		&o.ProjectileRotateSpeed, &o.Stacking, &o.SpriteBody, &o.SpriteWeapon, &o.SpriteHair, &o.SpriteHead, &o.SpriteWings,
		&o.ReplenishHP, &o.ReplenishMP, &o.ReplenishSP, &o.ReplenishHPPercent, &o.ReplenishMPPercent, &o.ReplenishSPPercent,
		&o.StatStr, &o.StatAgi, &o.StatMag, &o.StatDef, &o.StatSpeed, &o.StatHitMin, &o.StatHitMax, &o.StatHP, &o.StatMP, &o.StatSP,
		&o.ReqStr, &o.ReqAgi, &o.ReqMag, &o.ReqLvl,
	}
}

// digest is summed over a run, to show that every read gave the right object.
func digest(o *object) int { return o.ID + int(o.Price) + len(o.Name) + int(o.ObjType) }

func encodeDrop(d drop) []byte { return must(binary.Append(nil, le, d)) }

func decodeDrop(data []byte) drop {
	b := (*[20]byte)(data)
	i32 := func(i int) int32 { return int32(le.Uint32(b[4*i:])) }
	return drop{i32(0), i32(1), i32(2), i32(3), int16(le.Uint16(b[16:])), int16(le.Uint16(b[18:]))}
}
