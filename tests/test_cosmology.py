import numpy as np
from astropy.cosmology import FlatLambdaCDM

from analysis_lib.cosmology import comoving_distance, distance_modulus, kpc_per_arcsec


def test_distances_agree_with_astropy():
    z, reference = np.geomspace(1e-4, 10, 50), FlatLambdaCDM(70, 0.3)
    np.testing.assert_allclose(comoving_distance(z), reference.comoving_distance(z).value, rtol=1e-6)
    np.testing.assert_allclose(distance_modulus(z), reference.distmod(z).value, atol=1e-5)
    np.testing.assert_allclose(kpc_per_arcsec(z), reference.kpc_proper_per_arcmin(z).value / 60, rtol=1e-6)
    assert np.isnan(comoving_distance([-0.1, 30])).all()
