-- A wrk script: 5% maps, 10% batches of 20, and the rest single objects.
local maps, objects

function init(args)
  maps, objects = tonumber(args[1]), tonumber(args[2])
end

function request()
  local roll = math.random(100)
  if roll <= 5 then
    return wrk.format("GET", "/v1/maps/" .. math.random(maps))
  elseif roll <= 15 then
    local ids = {}
    for i = 1, 20 do
      ids[i] = math.random(objects)
    end
    return wrk.format("GET", "/v1/objects?ids=" .. table.concat(ids, ","))
  end
  return wrk.format("GET", "/v1/objects/" .. math.random(objects))
end
