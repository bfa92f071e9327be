ardour({ ["type"] = "dsp", name = "MIDI probe", license = "MIT", author = "Ormia", description = [[
Decodes slot 1's three 14-bit controllers, to its outputs and to its first audio channels]] })

function dsp_ioconfig()
	return { { audio_in = -1, audio_out = -1, midi_in = 1 } }
end

function dsp_params()
	local function output(name)
		return { ["type"] = "output", name = name, min = 0, max = 1 }
	end
	return { output("azimuth"), output("elevation"), output("confidence") }
end

local controllers = {}

function dsp_run(_, outs, samples)
	for _, event in ipairs(midiin) do
		if event.data[1] == 0xb0 then
			controllers[event.data[2]] = event.data[3]
		end
	end
	for index = 1, 3 do
		local value = (128 * (controllers[19 + index] or 0) + (controllers[51 + index] or 0)) / 16383
		CtrlPorts:array()[index] = value
	end
	-- An export is stereo, so two channels carry the angles and the rest are silent.
	for index, channel in ipairs(outs) do
		ARDOUR.DSP.memset(channel, index <= 2 and CtrlPorts:array()[index] or 0, samples)
	end
end
