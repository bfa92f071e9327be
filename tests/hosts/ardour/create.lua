-- Arguments: the project's folder, the main track's width, then any of "spot", "encoder", "sum", "replicate" and
-- NAME=VALUE.
local session = create_session(arg[1], "test", 48000)
local width, wanted = tonumber(arg[2]), {}
for index = 3, #arg do
	wanted[arg[index]] = true
end

-- Ardour 7.3's engine thread can crash if a track's ports change while it still reports earlier connections.
local function settle()
	sleep(0.15)
end

local function add_track(name, inputs, outputs)
	settle()
	local order, mode = ARDOUR.PresentationInfo.max_order, ARDOUR.TrackMode.Normal
	local track = session:new_audio_track(inputs, outputs, nil, 1, name, order, mode, true):front()
	track:set_strict_io(false)
	return track
end

local function add_plugin(track, name, kind)
	settle()
	local processor = ARDOUR.LuaAPI.new_plugin(session, name, kind, "")
	assert(not processor:isnil(), name .. " is missing")
	assert(track:add_processor_by_index(processor, -1, nil, true) == 0, name .. " was refused")
	return processor
end

local main = add_track("main", width, width)
local suffix = ({ [9] = "2nd", [16] = "3rd" })[width] or math.floor(math.sqrt(width)) - 1 .. "th"
local name = (width == 4 or wanted.replicate) and "Ormia" or "Ormia " .. suffix .. " Order"
local ormia = add_plugin(main, name, ARDOUR.PluginType.VST3)
local insert = ormia:to_insert()
assert(insert:get_count() == (wanted.replicate and width / 4 or 1), "another number of instances")
local plugin = insert:plugin(0)
for index = 0, plugin:parameter_count() - 1 do
	for setting in pairs(wanted) do
		local name, value = setting:match("(.*)=(.*)")
		if name == plugin:parameter_label(index) then
			assert(ARDOUR.LuaAPI.set_processor_param(ormia, index, tonumber(value)))
		end
	end
end

if wanted.spot then
	local spot, audio = add_track("spot", 1, 1), ARDOUR.DataType("audio")
	spot:output():disconnect_all(nil)
	if not insert:has_sidechain() then
		assert(main:add_sidechain(ormia))
	end
	local side_chain, pins = insert:sidechain_input(), insert:input_map(0)
	if side_chain:n_ports():n_audio() == 0 then
		side_chain:add_port("", nil, audio)
	end
	assert(side_chain:audio(0):connect(spot:output():audio(0):name()) == 0)
	pins:set(audio, width, width)
	insert:set_input_map(0, pins)
end

if wanted.encoder then
	local spot = add_track("spot", 2, 4)
	add_plugin(spot, "StereoEncoder", ARDOUR.PluginType.LXVST)
	add_plugin(spot, "Direction probe", ARDOUR.PluginType.Lua)
else
	add_plugin(main, wanted.sum and "Width probe" or "MIDI probe", ARDOUR.PluginType.Lua)
	main:panner_shell():set_bypassed(true)
end
sleep(0.3)
session:save_state("", false, false, false, false, false)
close_session()
