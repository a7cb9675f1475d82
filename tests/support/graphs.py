"""ComfyUI workflows in the shapes that people export. Node 9 saves the output."""

SAMPLE = "a teapot on a windowsill"


def node(kind, **inputs):
    """A double underscore in a name stands for the dot of an input in a group."""
    return {"class_type": kind, "inputs": {k.replace("__", "."): v for k, v in inputs.items()}}


def link(source, slot=0):
    return [str(source), slot]


def sampler(latent=5, positive=7, **more):
    links = {"positive": link(positive), "negative": link(6), "latent_image": link(latent)}
    return node("KSampler", seed=1, steps=20, **links | more)


def graph(**nodes):
    """Text to image, with the nodes given as n5=… added or replaced."""
    usual = {
        "n6": node("CLIPTextEncode", text="blurry"),
        "n7": node("CLIPTextEncode", text=SAMPLE),
        "n5": node("EmptyLatentImage", width=1024, height=1024),
        "n3": sampler(),
        "n8": node("VAEDecode", samples=link(3)),
        "n9": node("SaveImage", filename_prefix="x", images=link(8)),
    }
    # The added ones come first, so that file order gives no answer away.
    return {name[1:]: each for name, each in (nodes | usual | nodes).items()}


def text(value):
    return node("PrimitiveStringMultiline", value=value)


def enhancer_with_joined_instructions():
    return graph(
        n20=text("You are a writer of long and vivid descriptions of whatever follows."),
        n21=text(SAMPLE),
        n22=node("StringConcatenate", string_a=link(20), string_b=link(21), delimiter=""),
        n23=node("TextGenerate", prompt=link(22), sampling_mode="on", sampling_mode__seed=0),
        n24=node("PrimitiveBoolean", value=True),
        n25=node("ComfySwitchNode", switch=link(24), on_false=link(21), on_true=link(23)),
        n26=node("StringConcatenate", string_a=link(25), string_b="in faded ink, " * 5),
        n7=node("CLIPTextEncode", text=link(26)),
    )


def enhancer_with_a_template():
    return graph(
        n20=node("StringReplace", string="Expand {prompt}", find="{prompt}", replace=link(21)),
        n21=text(SAMPLE),
        n22=node("StringReplace", string=link(20), find="{mood}", replace="calm"),
        n23=node("TextGenerate", prompt=link(22), system_prompt=link(24)),
        n24=text("Answer in one paragraph."),
        n7=node("CLIPTextEncode", text=link(23)),
    )


def two_texts():
    return graph(n7=node("CLIPTextEncodeFlux", clip_l="teapot", t5xxl=SAMPLE, guidance=3.5))


def base_and_refiner():
    sizes = {"width": 4096, "height": 4096, "target_width": 1024, "target_height": 1024}
    nodes = graph(
        n7=node("CLIPTextEncodeSDXL", text_g=SAMPLE, text_l="teapot", **sizes),
        n12=node("CLIPTextEncode", text=SAMPLE),
        n10=sampler(),
        n11=sampler(latent=10, positive=12),
        n8=node("VAEDecode", samples=link(11)),
    )
    del nodes["3"]
    return nodes


def size_on_a_scheduler():
    return graph(
        n20=node("Flux2Scheduler", steps=20, width=1024, height=1024), n3=sampler(sigmas=link(20))
    )


def size_from_a_picker():
    sides = {"width": link(21), "height": link(21, 1)}
    return graph(
        n21=node("ResolutionSelector", aspect_ratio="1:1 (Square)", megapixels=4),
        n20=node("Flux2Scheduler", steps=20, **sides),
        n5=node("EmptyLatentImage", **sides),
        n3=sampler(sigmas=link(20)),
    )


def picker_with_a_preset():
    return graph(
        n20=node("AspectPicker", aspect_ratio="3:4 portrait", width=1024, height=1024),
        n5=node("EmptyLatentImage", width=link(20), height=link(20, 1)),
    )


def hosted_model(preset="2K"):
    sizes = {"size_preset": preset, "width": 2048, "height": 2048}
    return graph(n8=node("HostedImage", prompt=SAMPLE, seed=1, **sizes))


def halved_size_and_a_placeholder():
    return graph(
        n19=node("EmptyImage", width=512, height=512),
        n20=node("PrimitiveInt", value=1280),
        n21=node("PrimitiveInt", value=720),
        n22=node("ComfyMathExpression", expression="a/2", values__a=link(20)),
        n23=node("ComfyMathExpression", expression="a/2", values__a=link(21)),
        n5=node("EmptyLTXVLatentVideo", width=link(22, 1), height=link(23, 1)),
        n24=node("LTXVImgToVideoInplace", image=link(19), latent=link(5)),
        n3=sampler(latent=24),
    )


def size_measured_from_a_blank():
    return graph(
        n20=node("EmptyImage", width=1280, height=720),
        n21=node("GetImageSize", image=link(20)),
        n5=node("EmptyLTXVLatentVideo", width=link(21), height=link(21, 1)),
    )


def one_number_for_both_sides():
    return graph(
        n20=node("PrimitiveInt", value=768),
        n5=node("EmptyLatentImage", width=link(20), height=link(20)),
    )


def second_larger_pass():
    return graph(
        n5=node("EmptyLatentImage", width=512, height=512),
        n20=node("LatentUpscale", samples=link(3), width=1024, height=1024),
        n21=sampler(latent=20),
        n8=node("VAEDecode", samples=link(21)),
    )


def two_images():
    return graph(
        n20=node("LoadImage", image="fabric.png"),
        n21=node("LoadImage", image="chair.png"),
        n7=node("TextEncodeQwenImageEditPlus", prompt=SAMPLE, image2=link(20), image1=link(21)),
        n22=node("GetImageSize", image=link(21)),
        n5=node("EmptyLatentImage", width=link(22), height=link(22, 1)),
    )


def latent_switched_off():
    return graph(
        n20=node("LoadImage", image="chair.png"),
        n21=node("VAEEncode", pixels=link(20)),
        n22=node("ComfySwitchNode", switch=False, on_false=link(21), on_true=link(5)),
        n3=sampler(latent=22),
    )


def leftovers():
    return graph(
        n20=node("CLIPTextEncode", text="an earlier idea"),
        n21=node("EmptyLatentImage", width=64, height=64),
        n22=node("LoadImage", image="unused.png"),
        n23=sampler(latent=21, positive=20),
        n24=node("PreviewImage", images=link(23)),
    )
