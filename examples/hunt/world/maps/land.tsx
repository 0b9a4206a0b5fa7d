<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.8" name="land" tilewidth="16" tileheight="16" tilecount="5" columns="5">
 <image source="land.png" width="80" height="16"/>
 <tile id="2" type="wall"/>
 <tile id="4" type="wall"/>
</tileset>
