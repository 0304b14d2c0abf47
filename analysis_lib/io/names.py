"""The names that surveys give to each quantity, best first, in the form that `simplify` returns."""

import re

ALIASES = {
    "name": "name iauname galaxy galname satname objname object objid sdssobjid cataid uberid nsaid objectid targetid "
    "id galid galaxyid specobjid agc",
    "file": "file filename path filepath image imagefile imagepath cutout cutoutfile fitsfile",
    "psf": "psf psffile psfpath",
    "variance": "variance variancefile var ivar invvar sigmafile sigma",
    "mask": "mask maskfile maskpath",
    "ra": "ra radeg raj2000 raicrs ra2000 rightascension alphaj2000 racen rabgg groupra ragroup plugra",
    "dec": "dec decdeg dedeg dej2000 decj2000 deicrs dec2000 de declination decl deltaj2000 deccen decbgg groupdec "
    "decgroup plugdec",
    "redshift": "redshift zspec specz zsp z zhelio zhel zobs zcmb ztonry zgroup groupz zgrp zcl zfof zdist",
    "cz": "cz czhel vhelio vhel",
    "log_mass": "logmass logmstar logm* lgmtotp50 logmstellar logstellarmass logms lgmstar lmstar lmass lgm logm "
    "logmstartaylor logsm massstellar stellarmass mstar m* mstarphys elpetromass sersicmass mass",
    "log_ssfr": "logssfr specsfrtotp50 lgssfr lssfr ssfr specsfr sfrm",
    "log_sfr": "logsfr sfrtotp50 lgsfr logsfrsed logsfrgswlc logsfrnuv sfr sfrnuv",
    "log_halo_mass": "loghalomass halomass logmhalo mhalo lmhalo g3logmhl logmh lgmh mhlest mhmest mh lmass200 logm200 "
    "logm200c m200 m200c",
    "axis_ratio": "axisratio ba axialratio expabr sersicba elpetroba petroba90 ba90 devabr expab q",
    "ellipticity": "ellipticity ell ellip galellipr galellip",
    "axis_ratio_error": "axisratioerror",
    "weight": "weight weights 1vmax invvmax vmaxweight",
    "r_petro": "rpetro petromagr rpetromag petror",
    "pixel_scale": "pixelscale pixscale",
    "zero_point": "zeropoint zp magzero",
    "plate": "plate plateid",
    "fiber": "fiber fiberid",
    "g_r": "gr gminusr",
    "r_i": "ri rminusi",
    "g_i": "gi gminusi",
}
# Colours need all their bands measured in one way, so g, r and i are taken from one of these families.
MAGNITUDES = "{} dered{} modelmag{} {}mag mag{} {}modelmag {}model modelmag{}dered cmodelmag{} {}cmodelmag petromag{} "
MAGNITUDES += "{}petro {}petromag magauto{} {}0 expmag{} devmag{}"
MAGNITUDE_ARRAYS = "dered modelmag mag cmodelmag petromag"  # ugriz
NANOMAGGY_ARRAYS = "elpetroflux sersicflux nmgy"  # the NASA-Sloan Atlas's FNugriz

MISSING = ["", "-", "--", "---", "–", "—", "...", "…", "?", "na", "n/a", "#n/a", "nan", "null", "none"]
TEXT_QUANTITIES = ("name", "file", "psf", "variance", "mask")
TEXT_NAMES = {"name", "iauname", "galaxy", "galname", "objname", *ALIASES["file"].split()}
UNIT_IN_NAME = re.compile(r"(?i)(?<!log)(?<!lg)(?<!log10)\s*[(\[]([^)\]]*)[)\]]\s*$")

_KNOWN = {*" ".join(ALIASES.values()).split(), *(m.format(b) for m in MAGNITUDES.split() for b in "gri"), *TEXT_NAMES}


def simplify(name: str) -> str:
    """Lower case without punctuation or a bracketed unit: 'RA [deg]' gives ra, and 'log10(M*/Msun)' logm*."""
    name = re.sub(r"/\s*m_?(sun|sol|odot|☉|⊙)", "", UNIT_IN_NAME.sub("", name).lower())
    return re.sub(r"[^a-z0-9*]", "", name).replace("log10", "log")


def is_known(name: str) -> bool:
    """Whether this could be the name of a column that we use."""
    return simplify(name) in _KNOWN or simplify(name).startswith("axisratio")
